apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Copies are deleted once no policy claims the object
steps:
  - name: a policy sends two objects
    apply:
      - &old {apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {app: shop}}}
      - &current {apiVersion: v1, kind: ConfigMap, metadata: {name: current, labels: {app: shop}}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: shop}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {app: shop}}}]
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - {cluster: member1, object: *old}
      - {cluster: member1, object: *current}

  - name: without the rule, one that is no longer selected stays in the member
    patch:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {app: null}}}
    expect:
      - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: old, annotations: {propagationpolicy.karmada.io/name: null}}}
      - {cluster: member1, object: *old}

  - name: with it, that copy goes
    rules: [rules.yaml]
    expect:
      - {cluster: member1, absent: *old}
      - {cluster: member1, object: *current}

  - name: the other goes with the policy, and the hub keeps its own
    delete:
      - {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: shop}}
    expect:
      - {cluster: member1, absent: *current}
      - object: *current
