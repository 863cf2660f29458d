# What a namespace's people may do. Bind these with a RoleBinding, or bind view, edit or admin, which take them in.
# Neither has a right on Works, on Clusters or in tenure-system, nor one to write a binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, overridepolicies]
    verbs: [get, list, watch]
  # A binding has its copies' statuses, and no value of a Secret.
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, overridepolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
