# Lets the recovery account create an account anew, which revokes an earlier release's tokens. It then deletes these two.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{json .Replacement}}
  namespace: tenure-system
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{json .Account}}], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{json .Secret}}], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{json .Replacement}}
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{json .Replacement}}}
subjects: [{kind: ServiceAccount, name: {{json .Recovery}}, namespace: tenure-system}]
