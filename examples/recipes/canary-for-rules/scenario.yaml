apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: An edit of the rules reaches the canary cluster first
clusters: [member1, member2]
steps:
  - name: the settings are in both clusters
    apply:
      - &whole {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {debug: "true", colour: blue}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: web}]
          placement: {}
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member2, labels: {canary: "true"}}}
    expect:
      - {cluster: member1, object: *whole}
      - {cluster: member2, object: *whole}

  - name: a new rule takes effect in the canary alone
    rules:
      - rules.yaml
      - {name: no-debug, prune: [data.debug]}
    wait: 9m
    expect:
      - cluster: member2
        object: &pruned {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {debug: null}}
      - {cluster: member1, object: *whole}

  - name: and after ten minutes everywhere
    wait: 1m
    expect:
      - {cluster: member1, object: *pruned}
