apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Flink's deployments
clusters: [member1, member2]
steps:
  - name: the objects go to member1 with what they need
    apply:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: flink}}
      - {apiVersion: v1, kind: Secret, metadata: {name: registry}}
      - <<: &flinkDeployment {apiVersion: flink.apache.org/v1beta1, kind: FlinkDeployment, metadata: {name: clicks}}
        spec: {serviceAccount: flink, job: {state: running}, podTemplate: {spec: {imagePullSecrets: [{name: registry}]}}}
      - <<: &all {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: all}}
        spec:
          propagateDeps: true
          placement: {clusterAffinity: {clusterNames: [member1]}}
          resourceSelectors:
            - {apiVersion: flink.apache.org/v1beta1, kind: FlinkDeployment}
    expect:
      - {cluster: member1, object: *flinkDeployment}
      - {cluster: member1, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: flink}}}
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: registry}}}

  - name: the FlinkDeployment is deployed
    cluster: member1
    patch: [{<<: *flinkDeployment, status: {jobManagerDeploymentStatus: DEPLOYING}}]
    expect:
      - object: &flinkDeploymentWork {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: clicks-flinkdeployment-d539d8bad9}}
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Progressing'
  - name: the FlinkDeployment is stuck
    cluster: member1
    patch: [{<<: *flinkDeployment, status: {error: no image}}]
    expect:
      - object: *flinkDeploymentWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == ''
      - object: {<<: *flinkDeployment, status: {error: no image}}
  - name: the FlinkDeployment fails
    cluster: member1
    patch: [{<<: *flinkDeployment, status: {jobStatus: {state: FAILED}}}]
    expect:
      - object: *flinkDeploymentWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Failed'
  - name: the FlinkDeployment is suspended, though its spec wants it running
    cluster: member1
    patch: [{<<: *flinkDeployment, status: {error: null, jobStatus: {state: SUSPENDED}}}]
    expect:
      - object: *flinkDeploymentWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Progressing'
  - name: its spec asks for that too
    patch: [{<<: *flinkDeployment, spec: {job: {state: suspended}}}]
    expect:
      - object: *flinkDeploymentWork
        that: object.status.manifestStatuses[0].health == 'Healthy'
  - name: it is resumed, with five tasks in slots of two
    patch: [{<<: *flinkDeployment, spec: {job: {state: running, parallelism: 5}, flinkConfiguration: {taskmanager.numberOfTaskSlots: '2'}}}]
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: clicks-flinkdeployment}, spec: {replicas: 4}}
  - name: the FlinkDeployment finishes
    cluster: member1
    patch: [{<<: *flinkDeployment, status: {jobManagerDeploymentStatus: READY, jobStatus: {state: FINISHED}}}]
    expect:
      - object: *flinkDeploymentWork
        that: object.status.manifestStatuses[0].health == 'Healthy'
      - object: {<<: *flinkDeployment, status: {jobStatus: {state: FINISHED}, error: null}}
  - name: once it has ended, it is not recreated
    cluster: member1
    delete: [*flinkDeployment]
    expect: [{cluster: member1, absent: *flinkDeployment}]
  - name: nor is it sent to a further cluster
    patch: [{<<: *all, spec: {placement: {clusterAffinity: {clusterNames: [member1, member2]}}}}]
    expect: [{cluster: member2, absent: *flinkDeployment}]
