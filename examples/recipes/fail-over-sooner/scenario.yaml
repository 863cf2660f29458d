apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A Deployment fails over after one minute
clusters: [member1, member2]
steps:
  - name: it runs in one of two clusters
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
          failover: {cluster: {}}
          placement: {spreadConstraints: [{spreadByField: cluster, maxGroups: 1}]}
    expect:
      - cluster: member1
        object: &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}

  - name: a short outage moves nothing
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1}, status: {conditions: [{type: Ready, status: "False"}]}}
    wait: 50s
    expect:
      - {cluster: member2, absent: *web}

  - name: a longer one does
    wait: 10s
    expect:
      - {cluster: member2, object: *web}

  - name: the old copy goes when its cluster is back
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1}, status: {conditions: [{type: Ready, status: "True"}]}}
    expect:
      - {cluster: member1, absent: *web}
      - {cluster: member2, object: *web}
