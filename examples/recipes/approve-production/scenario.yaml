apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Production waits for an approval
clusters: [member1, member2]
steps:
  - name: member2 is production
    rules: [rules.yaml]
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member2, labels: {env: prod}}}

  - name: a first version does not get there unasked
    apply:
      - &first {apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {app.kubernetes.io/version: v1}}, data: {release: '1'}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: web}]
          placement: {}
    expect:
      - {cluster: member1, object: *first}
      - {cluster: member2, absent: *first}

  - name: it is approved
    patch:
      - {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: web, annotations: {example.com/approved: v1}}}
    expect:
      - {cluster: member2, object: *first}

  - name: that approval is not for the next version
    apply:
      - &second {apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {app.kubernetes.io/version: v2}}, data: {release: '2'}}
    expect:
      - {cluster: member1, object: *second}
      - {cluster: member2, object: *first}
