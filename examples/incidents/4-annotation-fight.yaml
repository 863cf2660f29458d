apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Hub and member do not fight over an annotation
description: >-
  A Deployment promoted from a member carries the revision annotations that the
  member's controller keeps writing. If the hub sends its own, the two overwrite
  each other for ever. For the next such field, the cure is one rule.
steps:
  - name: the member runs a Deployment
    cluster: member1
    apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: nginx
          annotations:
            deployment.kubernetes.io/revision: "3"
            deployment.kubernetes.io/revision-history: "1"
        spec: &spec
          replicas: 2
          selector: {matchLabels: {app: nginx}}
          template:
            metadata: {labels: {app: nginx}}
            spec: {containers: [{name: nginx, image: "nginx:1.27"}]}

  - name: an earlier export of it is promoted, and the member's revision stands
    apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: nginx
          annotations:
            deployment.kubernetes.io/revision: "2"
            deployment.kubernetes.io/revision-history: "0"
            example.com/checked-by: hub
        spec: *spec
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: nginx}
        spec:
          conflictResolution: Overwrite
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: nginx}]
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - cluster: member1
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: nginx
            labels: {karmada.io/managed: "true"}
            annotations:
              deployment.kubernetes.io/revision: "3"
              deployment.kubernetes.io/revision-history: "1"

  - name: the member counts on, and is left alone
    cluster: member1
    patch:
      - &next-revision
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: nginx
          annotations:
            deployment.kubernetes.io/revision: "4"
            deployment.kubernetes.io/revision-history: "1,2"
    expect:
      - {cluster: member1, object: *next-revision}

  - name: a field that no rule knows is written back, which is how a fight starts
    cluster: member1
    patch:
      - &by-member {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx, annotations: {example.com/checked-by: member}}}
    expect:
      - cluster: member1
        object: &by-hub {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx, annotations: {example.com/checked-by: hub}}}

  - name: one cure is prune, so that the field is never sent
    rules:
      - name: checked-by
        prune: ['metadata.annotations["example.com/checked-by"]']
    expect:
      - cluster: member1
        object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx, annotations: {example.com/checked-by: null}}}

  - name: the other is retain, so that it is sent once
    rules:
      - name: checked-by
        retain: ['metadata.annotations["example.com/checked-by"]']
    expect:
      - {cluster: member1, object: *by-hub}

  - name: now the member's value stands
    cluster: member1
    patch: [*by-member]
    expect:
      - {cluster: member1, object: *by-member}

  - name: also when the hub sends a change
    patch:
      - &scaled {apiVersion: apps/v1, kind: Deployment, metadata: {name: nginx}, spec: {replicas: 3}}
    expect:
      - {cluster: member1, object: *scaled}
      - {cluster: member1, object: *by-member}
      - {cluster: member1, object: *next-revision}
