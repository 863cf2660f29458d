apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A PersistentVolumeClaim is left in place, and never deleted
clusters: [member1, member2]
steps:
  - name: a claim and its settings are in member1
    rules: [rules.yaml]
    apply:
      - &claim
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Gi}}
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: database}
        spec:
          resourceSelectors:
            - {apiVersion: v1, kind: PersistentVolumeClaim, name: data}
            - {apiVersion: v1, kind: ConfigMap, name: settings}
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - {cluster: member1, object: *claim}
      - {cluster: member1, object: *settings}

  - name: both move to member2, and the old claim stays behind without Tenure's marks
    patch:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: database}
        spec: {placement: {clusterAffinity: {clusterNames: [member2]}}}
    expect:
      - {cluster: member2, object: *claim}
      - {cluster: member1, absent: *settings}
      - cluster: member1
        object: &let-go
          apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: data, deletionTimestamp: null, labels: {karmada.io/managed: null}}
          spec: {resources: {requests: {storage: 1Gi}}}

  # A hub with the default admission plugins gives every claim a finalizer, and has no controller to take it off.
  - name: the hub's claim loses its finalizer
    patch:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, finalizers: null}}

  - name: both are deleted on the hub, and the claim stays in member2 as well
    delete: [*claim, *settings]
    expect:
      - {cluster: member2, absent: *settings}
      - {cluster: member2, object: *let-go}
