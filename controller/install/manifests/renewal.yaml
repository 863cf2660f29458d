# What lets an account renew its own tokens, and the recovery account do so once they have expired.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{json (print .Account ".renewal")}}
  namespace: tenure-system
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [{{json .Account}}, {{json .Recovery}}], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{json .Account}}, {{json .Recovery}}], verbs: [get]}
  # The cluster's CAs.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get]}
  # To give up the rights in replacement.yaml.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], resourceNames: [{{json .Replacement}}], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{json (print .Account ".renewal")}}
  namespace: tenure-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{json (print .Account ".renewal")}}}
subjects:
  - {kind: ServiceAccount, name: {{json .Account}}, namespace: tenure-system}
  {{- if .Recovers}}
  - {kind: ServiceAccount, name: {{json .Recovery}}, namespace: tenure-system}
  {{- end}}
