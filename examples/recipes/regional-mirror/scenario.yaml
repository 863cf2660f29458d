apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Each region pulls from its own mirror
clusters: [member1, member2]
steps:
  - name: one cluster has a mirror
    rules: [rules.yaml]
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {mirror: eu.registry.example}}}

  - name: its containers and init containers pull from there, and no image gets the mirror twice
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
              initContainers: [{name: migrate, image: "ghcr.io/shop/migrate:v1"}]
              containers:
                - {name: web, image: "ghcr.io/shop/web:v1"}
                - {name: proxy, image: "eu.registry.example/proxy:v3"}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - cluster: member1
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            template:
              spec:
                initContainers: [{image: "eu.registry.example/ghcr.io/shop/migrate:v1"}]
                containers: [{image: "eu.registry.example/ghcr.io/shop/web:v1"}, {image: "eu.registry.example/proxy:v3"}]
      - {cluster: member2, object: *web}
      - object: *web

  - name: without the label, the template's images come back
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {mirror: null}}}
    expect:
      - {cluster: member1, object: *web}
