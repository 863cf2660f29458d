apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A Deployment changes in one cluster at a time
clusters: [member1, member2]
steps:
  - name: the first version goes to the first cluster
    rules: [rules.yaml]
    apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: app, image: 'web:1'}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
          placement: {}
    expect:
      - cluster: member1
        object: &first {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, image: 'web:1'}]}}}}

  - name: it is healthy there, and goes on
    cluster: member1
    patch:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}}
    expect:
      - {cluster: member2, object: *first}

  - name: the second version stops at the first cluster
    patch:
      - &second {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, image: 'web:2'}]}}}}
    expect:
      - {cluster: member1, object: *second}
      - {cluster: member2, object: *first}

  - name: until that reports it healthy
    cluster: member1
    patch:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}}
    expect:
      - {cluster: member2, object: *second}
