apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: An empty binding id deletes nothing
description: >-
  When cluster-scoped bindings have no permanent id, all their Works have the id "".
  A controller that goes by id alone takes each binding's Works for another's
  orphans, and ClusterRoles vanish from members.
steps:
  - name: cluster-scoped bindings have ids from the start, with no webhook
    apply:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: pod-reader}
        rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: pod-reader}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-reader}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: support}]
      - apiVersion: policy.karmada.io/v1alpha1
        kind: ClusterPropagationPolicy
        metadata: {name: pod-reader}
        spec:
          resourceSelectors:
            - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: pod-reader}
            - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, name: pod-reader}
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - &first-binding
        object: {apiVersion: work.karmada.io/v1alpha2, kind: ClusterResourceBinding, metadata: {name: pod-reader-clusterrole}}
        that: &has-id object.metadata.labels['clusterresourcebinding.karmada.io/permanent-id'].size() == 36
      - &second-binding
        object: {apiVersion: work.karmada.io/v1alpha2, kind: ClusterResourceBinding, metadata: {name: pod-reader-clusterrolebinding}}
        that: *has-id
      - &first-work
        object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: pod-reader-clusterrole-2e31bde5ba}}
        that: *has-id
      - &second-work
        object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: pod-reader-clusterrolebinding-5d817f8568}}
        that: *has-id
      - cluster: member1
        object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pod-reader}}
      - cluster: member1
        object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pod-reader}}

  - name: the copies get a label, which one that was deleted and sent again would lack
    cluster: member1
    patch:
      - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pod-reader, labels: {original: "true"}}}
      - &role-binding {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pod-reader, labels: {original: "true"}}}

  - name: missing and empty ids are repaired, and the copies stay
    patch:
      - apiVersion: work.karmada.io/v1alpha2
        kind: ClusterResourceBinding
        metadata:
          name: pod-reader-clusterrole
          labels: {clusterresourcebinding.karmada.io/permanent-id: null}
      - apiVersion: work.karmada.io/v1alpha2
        kind: ClusterResourceBinding
        metadata:
          name: pod-reader-clusterrolebinding
          labels: &empty-id {clusterresourcebinding.karmada.io/permanent-id: ""}
      - apiVersion: work.karmada.io/v1alpha1
        kind: Work
        metadata: {namespace: karmada-es-member1, name: pod-reader-clusterrole-2e31bde5ba, labels: *empty-id}
      - apiVersion: work.karmada.io/v1alpha1
        kind: Work
        metadata: {namespace: karmada-es-member1, name: pod-reader-clusterrolebinding-5d817f8568, labels: *empty-id}
    expect:
      - *first-binding
      - *second-binding
      - *first-work
      - *second-work
      - {cluster: member1, object: *role}
      - {cluster: member1, object: *role-binding}
