# Who pods are on a host. They may only keep their tokens for the hub up to date.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{.Name}}-hub
  namespace: tenure-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{.Name}}-hub
  namespace: tenure-system
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{.Name}}-hub], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{.Name}}-hub
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{.Name}}-hub}
subjects: [{kind: ServiceAccount, name: {{.Name}}-hub, namespace: tenure-system}]
