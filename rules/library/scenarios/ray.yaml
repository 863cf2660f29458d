apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Ray's clusters, services and jobs
clusters: [member1, member2]
steps:
  - name: the objects go to member1 with what they need
    apply:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: pool}}
      - {apiVersion: v1, kind: Secret, metadata: {name: redis}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: model}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: tune}}
      - <<: &rayCluster {apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: pool}}
        spec: {enableInTreeAutoscaling: true, gcsFaultToleranceOptions: {redisPassword: {valueFrom: {secretKeyRef: {name: redis}}}}, headGroupSpec: {template: {spec: {serviceAccountName: pool}}}, workerGroupSpecs: [{groupName: cpu, replicas: 1}]}
      - <<: &rayService {apiVersion: ray.io/v1, kind: RayService, metadata: {name: model}}
        spec: {rayClusterConfig: {headGroupSpec: {template: {spec: {serviceAccountName: model}}}}}
      - <<: &rayJob {apiVersion: ray.io/v1, kind: RayJob, metadata: {name: tune}}
        spec: {submitterPodTemplate: {spec: {serviceAccountName: tune}}}
      - <<: &all {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: all}}
        spec:
          propagateDeps: true
          placement: {clusterAffinity: {clusterNames: [member1]}}
          resourceSelectors:
            - {apiVersion: ray.io/v1, kind: RayCluster}
            - {apiVersion: ray.io/v1, kind: RayService}
            - {apiVersion: ray.io/v1, kind: RayJob}
    expect:
      - {cluster: member1, object: *rayCluster}
      - {cluster: member1, object: *rayService}
      - {cluster: member1, object: *rayJob}
      - {cluster: member1, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: pool}}}
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: redis}}}
      - {cluster: member1, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: model}}}
      - {cluster: member1, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: tune}}}

  - name: the RayCluster is scaled by its autoscaler
    cluster: member1
    patch: [{<<: *rayCluster, status: {state: ready, desiredWorkerReplicas: 3}, spec: {workerGroupSpecs: [{groupName: cpu, replicas: 3}]}}]
    expect:
      - object: &rayClusterWork {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: pool-raycluster-bf6241865a}}
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Progressing'
      - {cluster: member1, object: {<<: *rayCluster, spec: {workerGroupSpecs: [{groupName: cpu, replicas: 3}]}}}
  - name: the RayCluster has its workers
    cluster: member1
    patch: [{<<: *rayCluster, status: {readyWorkerReplicas: 3}}]
    expect:
      - object: *rayClusterWork
        that: object.status.manifestStatuses[0].health == 'Healthy'
      - object: {<<: *rayCluster, status: {state: ready, readyWorkerReplicas: 3}}
  - name: its generation is behind, as KubeRay leaves it after an edit
    cluster: member1
    patch: [{<<: *rayCluster, status: {observedGeneration: 0}}]
    expect:
      - object: *rayClusterWork
        that: object.status.manifestStatuses[0].health == 'Healthy'
      - object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: pool-raycluster}, spec: {replicas: 2}}
  - name: the RayCluster fails
    cluster: member1
    patch: [{<<: *rayCluster, status: {state: failed}}]
    expect:
      - object: *rayClusterWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == ''
  - name: the RayCluster is suspended
    cluster: member1
    patch: [{<<: *rayCluster, status: {state: suspended}}]
    expect:
      - object: *rayClusterWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Paused'

  - name: the RayService has no endpoints
    cluster: member1
    patch: [{<<: *rayService, status: {conditions: [{type: Ready, status: 'False'}]}}]
    expect:
      - object: &rayServiceWork {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: model-rayservice-eef61939a2}}
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Progressing'
  - name: the RayService serves
    cluster: member1
    patch: [{<<: *rayService, status: {numServeEndpoints: 2, conditions: [{type: Ready, status: 'True'}]}}]
    expect:
      - object: *rayServiceWork
        that: object.status.manifestStatuses[0].health == 'Healthy'
      - object: {<<: *rayService, status: {numServeEndpoints: 2}}
  - name: KubeRay has not seen its last change
    cluster: member1
    patch: [{<<: *rayService, status: {observedGeneration: 0}}]
    expect:
      - object: *rayServiceWork
        that: object.status.manifestStatuses[1].status.?stale.orValue(false)
  - name: the RayService has a sick application
    cluster: member1
    patch: [{<<: *rayService, status: {observedGeneration: 1, activeServiceStatus: {applicationStatuses: {api: {status: UNHEALTHY}}}}}]
    expect:
      - object: *rayServiceWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == ''
  - name: the RayService is invalid
    cluster: member1
    patch: [{<<: *rayService, status: {conditions: [{type: Ready, status: 'False', reason: ValidationFailed}]}}]
    expect:
      - object: *rayServiceWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Failed'

  - name: the RayJob starts
    cluster: member1
    patch: [{<<: *rayJob, status: {jobDeploymentStatus: Initializing}}]
    expect:
      - object: &rayJobWork {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: tune-rayjob-3d8725e9fc}}
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Progressing'
  - name: the RayJob fails
    cluster: member1
    patch: [{<<: *rayJob, status: {jobDeploymentStatus: Failed, endTime: '2025-01-01T00:00:00Z'}}]
    expect:
      - object: *rayJobWork
        that: object.status.manifestStatuses[0].health == 'Unhealthy' && object.status.manifestStatuses[1].status.?healthReason.orValue('') == 'Failed'
      - object: {<<: *rayJob, status: {jobDeploymentStatus: Failed, endTime: '2025-01-01T00:00:00Z'}}
  - name: once it has ended, it is not recreated
    cluster: member1
    delete: [*rayJob]
    expect: [{cluster: member1, absent: *rayJob}]
  - name: nor is it sent to a further cluster
    patch: [{<<: *all, spec: {placement: {clusterAffinity: {clusterNames: [member1, member2]}}}}]
    expect: [{cluster: member2, absent: *rayJob}]
