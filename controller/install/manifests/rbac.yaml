# Who the controller is on the hub, and what it may do there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenure
  namespace: tenure-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure
rules:
  # Any object can be a template. Templates are read and marked, never created or deleted.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, patch]
  # Kubernetes checks every write to a role or its binding for escalation, even one that only adds a label.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [bind, escalate]
  # Templates own their bindings, and OwnerReferencesPermissionEnforcement asks for this.
  - apiGroups: ["*"]
    resources: ["*/finalizers"]
    verbs: [update]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings, works]
    verbs: [create, update, delete]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings/status, clusterresourcebindings/status, works/status]
    verbs: [update]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters, clusters/status]
    verbs: [update]
  # Each member's Works have a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create]
  # There, an agent gets the role below.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-agent
rules:
  # It must not edit a Work, or it could name any Secret as a dependency.
  - apiGroups: [work.karmada.io]
    resources: [works]
    verbs: [get, list, watch]
  - apiGroups: [work.karmada.io]
    resources: [works/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure}
subjects:
  - {kind: ServiceAccount, name: tenure, namespace: tenure-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure
  namespace: tenure-system
rules:
  # The last good rule set, and the approvals.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update, delete]
  # The key for the hashes of Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure}
subjects:
  - {kind: ServiceAccount, name: tenure, namespace: tenure-system}
---
# Bind this to those who may run tenure approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-approver
  namespace: tenure-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [tenure-approvals]
    verbs: [get, patch]
