apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Preemption leaves none of the loser's marks
description: >-
  A PropagationPolicy takes a ConfigMap from a ClusterPropagationPolicy. Their
  marks have different keys, so writing the winner's does not replace the loser's.
clusters: [member1, member2]
steps:
  - name: a cluster-wide policy holds the ConfigMap
    apply:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: test-cm}, data: {colour: blue}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: ClusterPropagationPolicy
        metadata: {name: fleet}
        spec:
          priority: 10
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: test-cm}]
          placement:
            clusterTolerations:
              - {key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
              - {key: cluster.karmada.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
            replicaScheduling: {replicaSchedulingType: Duplicated}
    expect:
      - object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: test-cm
            annotations: {clusterpropagationpolicy.karmada.io/name: fleet}
      - object:
          apiVersion: work.karmada.io/v1alpha2
          kind: ResourceBinding
          metadata:
            name: test-cm-configmap
            annotations: {clusterpropagationpolicy.karmada.io/name: fleet}
        that: object.metadata.annotations['policy.karmada.io/applied-placement'].contains('Duplicated')
      - cluster: member2
        object: &copy {apiVersion: v1, kind: ConfigMap, metadata: {name: test-cm}, data: {colour: blue}}

  - name: the binding is given an id that can be recognised later
    patch:
      - &known-id
        apiVersion: work.karmada.io/v1alpha2
        kind: ResourceBinding
        metadata:
          name: test-cm-configmap
          labels: {resourcebinding.karmada.io/permanent-id: 11111111-2222-4333-8444-555555555555}
    expect:
      - object: *known-id

  - name: a namespaced policy of lower priority names it, and wins
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: team}
        spec:
          priority: 0
          preemption: Always
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: test-cm}]
          placement:
            replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Aggregated}
    expect:
      - object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: test-cm
            labels:
              clusterpropagationpolicy.karmada.io/permanent-id: null
            annotations:
              clusterpropagationpolicy.karmada.io/name: null
              propagationpolicy.karmada.io/name: team
              propagationpolicy.karmada.io/namespace: default
      - object:
          apiVersion: work.karmada.io/v1alpha2
          kind: ResourceBinding
          metadata:
            name: test-cm-configmap
            labels:
              clusterpropagationpolicy.karmada.io/permanent-id: null
            annotations:
              clusterpropagationpolicy.karmada.io/name: null
              propagationpolicy.karmada.io/name: team
            finalizers: [karmada.io/binding-controller]
        that: object.metadata.annotations['policy.karmada.io/applied-placement'].contains('Aggregated')
      - object: *known-id
      - {cluster: member1, object: *copy}
      - {cluster: member2, object: *copy}
