apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A Lazy policy's claim ends with the policy
description: >-
  A Lazy policy marks an object and makes no binding. A controller that finds
  claims by way of bindings misses this one when the policy is deleted, and the
  marks that stay behind keep every other policy out.
clusters: [member1, member2]
steps:
  - name: the Deployment exists
    apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: nginx}
        spec:
          replicas: 2
          selector: {matchLabels: {app: nginx}}
          template:
            metadata: {labels: {app: nginx}}
            spec: {containers: [{name: nginx, image: "nginx:1.27"}]}

  - name: a Lazy policy marks it, and waits
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: lazy}
        spec:
          activationPreference: Lazy
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
          placement: &halves
            clusterAffinity: {clusterNames: [member1, member2]}
            replicaScheduling:
              replicaSchedulingType: Divided
              replicaDivisionPreference: Weighted
              weightPreference:
                staticWeightList:
                  - {targetCluster: {clusterNames: [member1]}, weight: 1}
                  - {targetCluster: {clusterNames: [member2]}, weight: 1}
    expect:
      - object:
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: nginx
            annotations:
              propagationpolicy.karmada.io/name: lazy
              propagationpolicy.karmada.io/namespace: default
        that: object.metadata.labels['propagationpolicy.karmada.io/permanent-id'] != ''
      - absent: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: nginx-deployment}}
      - cluster: member1
        absent: {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx}}

  - name: the policy is deleted, and its marks go
    delete:
      - {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: lazy}}
    expect:
      - object:
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: nginx
            labels:
              propagationpolicy.karmada.io/permanent-id: null
            annotations:
              propagationpolicy.karmada.io/name: null
              propagationpolicy.karmada.io/namespace: null

  - name: an ordinary policy claims it, and puts one replica in each member
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: ordinary}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
          placement: *halves
    expect:
      - object:
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: nginx
            annotations: {propagationpolicy.karmada.io/name: ordinary}
      - object:
          apiVersion: work.karmada.io/v1alpha2
          kind: ResourceBinding
          metadata: {name: nginx-deployment}
          spec:
            clusters: [{name: member1, replicas: 1}, {name: member2, replicas: 1}]
      - cluster: member1
        object: &one-replica {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx}, spec: {replicas: 1}}
      - cluster: member2
        object: *one-replica
