apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: The library's rules in cluster-api.yaml
clusters: [member1, member2]
steps:
  - name: the objects go to both members, with what they need
    apply:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: cni}}
      - {apiVersion: v1, kind: Secret, metadata: {name: file}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, metadata: {name: demo}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: demo}}
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, spec: {replicas: 2}}
      - {apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: ClusterResourceSet, metadata: {name: demo}, spec: {resources: [{kind: ConfigMap, name: cni}]}}
      - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig, metadata: {name: demo}, spec: {files: [{contentFrom: {secret: {name: file}}}]}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: all}
        spec:
          propagateDeps: true
          placement: {}
          resourceSelectors:
            - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster}
            - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine}
            - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck}
            - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment}
            - {apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: ClusterResourceSet}
            - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig}
    expect:
      - {cluster: member1, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: cni}}}
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: file}}}

  - name: Cluster is denied by cluster-api-paused
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {conditions: [{type: Paused, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-204a933a49},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Paused}}]}}
        that: "'cluster-api-paused' in object.status.manifestStatuses[1].status.healthRules"

  - name: Machine is denied by cluster-api-failed
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, metadata: {name: demo}, status: {failureReason: CreateError}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-machine-ae62a4f7b1},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Failed}}]}}
        that: "'cluster-api-failed' in object.status.manifestStatuses[1].status.healthRules"

  - name: ClusterResourceSet is denied by cluster-api-failing
    cluster: member1
    patch:
      - {apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: ClusterResourceSet, metadata: {name: demo}, status: {conditions: [{type: ResourcesApplied, status: 'False'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-clusterresourceset-6727db343e},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cluster-api-failing' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is denied by cluster-api-failing
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'False', reason: Quota, severity: Error}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-204a933a49},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cluster-api-failing' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is denied by cluster-api-progressing
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {conditions: null, phase: Provisioning}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-204a933a49},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cluster-api-progressing' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is healthy
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {phase: Provisioned, conditions: [{type: Ready, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-204a933a49},
          status: {manifestStatuses: [{health: Healthy}, {}]}}

  - name: MachineDeployment is denied by cluster-api-machines-not-ready
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, status: {phase: Running, readyReplicas: 1}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-machinedeployment-8576ded657},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cluster-api-machines-not-ready' in object.status.manifestStatuses[1].status.healthRules"

  - name: MachineDeployment is healthy while an external autoscaler adds machines
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, status: {phase: Scaling, conditions: [{type: Ready, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-machinedeployment-8576ded657},
          status: {manifestStatuses: [{health: Healthy}, {}]}}

  - name: MachineHealthCheck is denied by cluster-api-machines-unhealthy
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: demo}, status: {expectedMachines: 3, currentHealthy: 2}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-machinehealthcheck-07016b38f4},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cluster-api-machines-unhealthy' in object.status.manifestStatuses[1].status.healthRules"

  - name: one Cluster reports
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {conditions: null, phase: Provisioned}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {phase: Failed}}
    expect:
      - object: {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {phase: Failed}}

  - name: one Cluster reports
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {phase: null, conditions: [{type: Paused, status: 'False'}]}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, status: {phase: null, conditions: [{type: Paused, status: 'True'}]}}
    expect:
      - object: {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}}
        that: "object.status.conditions.exists(c, c.type == 'Paused' && c.status == 'True')"

  - name: one MachineDeployment reports
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, status: {phase: null, readyReplicas: 1}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, status: {readyReplicas: 2}}
    expect:
      - object: {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: demo}, status: {readyReplicas: 3}}

  - name: one MachineHealthCheck reports
    cluster: member1
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: demo}, status: {currentHealthy: null, expectedMachines: 1}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: demo}, status: {expectedMachines: 2}}
    expect:
      - object: {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: demo}, status: {expectedMachines: 3}}

  - name: what the member's controller writes into the Cluster stays
    cluster: member2
    patch:
      - {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, spec: {controlPlaneEndpoint: {host: example.com, port: 6443}}}
    expect:
      - {cluster: member2, object: {apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: demo}, spec: {controlPlaneEndpoint: {host: example.com, port: 6443}}}}
