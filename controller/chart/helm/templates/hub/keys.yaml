{{- if .Values.hub.enabled }}
# This pod makes the hub's Secrets and renews them. They are no part of the release, so nothing that Helm does can lose a key.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-keys" "keys") | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  # It exits if something is wrong with the keys, and must not count as available until then.
  minReadySeconds: 5
  selector:
    matchLabels: {{ include "tenure.hub.labels" "keys" }}
  template:
    {{- include "tenure.hub.pod" (list . "keys") | nindent 4 }}
      serviceAccountName: tenure-hub-keys
      containers:
        - name: keys
          {{- include "tenure.hub.step" . | nindent 10 }}
          args:
            - hub
            - keep-keys
            - --namespace={{ .Release.Namespace }}
            {{- range .Values.hub.hosts }}
            - {{ print "--host=" . | toJson }}
            {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-keys" "keys") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-keys" "keys") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
    resourceNames: [tenure-hub-has-keys]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, update]
    resourceNames:
      - tenure-hub-keys
      - tenure-hub-apiserver
      - tenure-hub-apiserver-etcd
      - tenure-hub-controller
      - tenure-hub-controller-manager
      - tenure-hub-etcd
      - tenure-hub-snapshots
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-keys" "keys") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-hub-keys}
subjects:
  - {kind: ServiceAccount, name: tenure-hub-keys, namespace: {{ toJson .Release.Namespace }}}
{{- end }}
