# Who a member's agent is on the hub, and what it may do there. It reaches nothing of another member, and no Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{json .Name}}
  namespace: tenure-system
automountServiceAccountToken: false
---
# The heartbeat. The agent may only renew it.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{json .Name}}
  namespace: tenure-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{json .Name}}
  namespace: tenure-system
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{json .Name}}], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [tenure-rules-status], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{json .Name}}
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{json .Name}}}
subjects: [{kind: ServiceAccount, name: {{json .Name}}, namespace: tenure-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{json .Name}}
rules:
  - {apiGroups: [cluster.karmada.io], resources: [clusters], resourceNames: [{{json .Agent}}], verbs: [get, list, watch]}
  # A Work that goes with one of these two does not take its copy along.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{json (print "karmada-es-" .Agent)}}], verbs: [get]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [works.work.karmada.io], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{json .Name}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{json .Name}}}
subjects: [{kind: ServiceAccount, name: {{json .Name}}, namespace: tenure-system}]
---
# The controller fills this in with the namespaces in which the member has copies. A namespace that the agent creates gets their labels.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{json (print .Name ".namespaces")}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{json (print .Name ".namespaces")}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{json (print .Name ".namespaces")}}}
subjects: [{kind: ServiceAccount, name: {{json .Name}}, namespace: tenure-system}]
