apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A member's autoscaler owns the replica count
clusters: [member1, member2]
steps:
  - name: one cluster is autoscaled
    rules: [rules.yaml]
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {autoscaled: "true"}}}

  - name: both start from the hub's count
    apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 2
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: "nginx:1.27"}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - cluster: member1
        object: &two {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}
      - {cluster: member2, object: *two}

  - name: scaling in the autoscaled cluster stands
    cluster: member1
    patch:
      - &seven {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7}}
    expect:
      - {cluster: member1, object: *seven}

  - name: in the other it is undone
    cluster: member2
    patch: [*seven]
    expect:
      - {cluster: member2, object: *two}

  - name: a new image arrives, and the count stays
    patch:
      - &new-image
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: {template: {spec: {containers: [{name: web, image: "nginx:1.28"}]}}}
    expect:
      - {cluster: member1, object: *new-image}
      - {cluster: member1, object: *seven}
