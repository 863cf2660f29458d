apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: The highest priority always wins
clusters: [member1, member2]
steps:
  - name: a team's policy holds the object
    apply:
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {app: shop}}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: team}
        spec:
          priority: 1
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: settings}]
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - {cluster: member1, object: *settings}

  - name: without the rules, a broad policy of higher priority changes nothing
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: ClusterPropagationPolicy
        metadata: {name: fleet}
        spec:
          priority: 10
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {app: shop}}}]
          placement: {clusterAffinity: {clusterNames: [member2]}}
    expect:
      - {cluster: member1, object: *settings}
      - {cluster: member2, absent: *settings}

  - name: with them, it takes the object
    rules: [rules.yaml]
    expect:
      - object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: settings
            annotations:
              clusterpropagationpolicy.karmada.io/name: fleet
              propagationpolicy.karmada.io/name: null
      - {cluster: member1, absent: *settings}
      - {cluster: member2, object: *settings}

  - name: the team outbids it
    patch:
      - {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {name: team}, spec: {priority: 20}}
    expect:
      - {cluster: member1, object: *settings}
      - {cluster: member2, absent: *settings}
