apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A cluster that loses its label keeps the object, unless you say otherwise
description: >-
  A slip in a cluster's labels should not take a workload away, yet some fleets
  are steered by labels alone. One annotation, or one rule, makes objects follow.
clusters: [member1, member2, member3]
steps:
  - name: two clusters are local
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {type: local}}}
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member2, labels: {type: local}}}

  - name: a policy sends the object to local clusters
    apply:
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: local}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: settings}]
          placement:
            clusterAffinity: {labelSelector: {matchLabels: {type: local}}}
            replicaScheduling: {replicaSchedulingType: Duplicated}
    expect:
      - {cluster: member1, object: *settings}
      - {cluster: member2, object: *settings}
      - {cluster: member3, absent: *settings}

  - name: a cluster that is labelled later gets it
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member3, labels: {type: local}}}
    expect:
      - {cluster: member3, object: *settings}

  - name: a cluster that loses the label keeps it, and the binding says so
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {type: null}}}
    expect:
      - {cluster: member1, object: *settings}
      - object:
          apiVersion: work.karmada.io/v1alpha2
          kind: ResourceBinding
          metadata: {name: settings-configmap}
          spec:
            clusters: [{name: member1}, {name: member2}, {name: member3}]
        that: object.status.conditions.exists(c, c.type == 'Scheduled' && c.message.contains('member1'))

  - name: with one annotation on the policy, it leaves
    patch:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: local, annotations: {tenure.dev/placement: follow}}
    expect:
      - {cluster: member1, absent: *settings}
      - {cluster: member2, object: *settings}

  - name: the annotation is taken off
    patch:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: local, annotations: {tenure.dev/placement: null}}

  - name: the next cluster to lose the label keeps it again
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member2, labels: {type: null}}}
    expect:
      - {cluster: member2, object: *settings}

  - name: one rule makes every policy follow
    rules:
      - name: always-follow
        when: "!selected && policy != null"
        evict: allow
    expect:
      - {cluster: member2, absent: *settings}
      - {cluster: member3, object: *settings}
