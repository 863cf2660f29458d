# Who the controller or an agent is in a member. By default it writes objects of any kind there, roles included.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{json .Account}}
  namespace: tenure-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{json .Account}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{json .Role}}}
subjects:
  - {kind: ServiceAccount, name: {{json .Account}}, namespace: tenure-system}
