apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Containers know the name of their cluster
clusters: [member1, member2]
steps:
  - name: a workload that does not ask is left alone
    rules: [rules.yaml]
    apply:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: web
                  image: nginx:1.27
                  env: [{name: CLUSTER_NAME, value: unknown}, &colour {name: COLOUR, value: blue}]
                - {name: logs, image: "fluent-bit:4"}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - {cluster: member1, object: *web}

  - name: with the label, every container has the variable, and keeps its others
    patch:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {example.com/needs-cluster-name: "true"}}}
    expect:
      - cluster: member1
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec: {template: {spec: {containers: [{env: [&one {name: CLUSTER_NAME, value: member1}, *colour]}, {env: [*one]}]}}}
      - cluster: member2
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec: {template: {spec: {containers: [{env: [&two {name: CLUSTER_NAME, value: member2}, *colour]}, {env: [*two]}]}}}
      - object: *web
