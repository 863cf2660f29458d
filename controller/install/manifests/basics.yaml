# What the controller or an agent needs in a member, beside a smaller role than cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{json (print .Account ".basics")}}
rules:
  # The member's identity and health.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {nonResourceURLs: [/readyz, /version], verbs: [get]}
  # Its capacity, and which copies have data.
  - {apiGroups: [""], resources: [nodes, pods, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  # Whose a pod is. Kubernetes puts these between a copy and its pods.
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{json (print .Account ".basics")}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{json (print .Account ".basics")}}}
subjects: [{kind: ServiceAccount, name: {{json .Account}}, namespace: tenure-system}]
{{- if .Agent}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{json (print .Account ".basics")}}
  namespace: tenure-system
rules:
  # Its tokens for the hub.
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{json (print .Account "-hub")}}], verbs: [get, update]}
  # Leader election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{json .Account}}], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{json (print .Account ".basics")}}
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{json (print .Account ".basics")}}}
subjects: [{kind: ServiceAccount, name: {{json .Account}}, namespace: tenure-system}]
{{- end}}
