{{/*
The labels of a component. They have no app.kubernetes.io/instance: etcd's
claims get them too, and Argo CD would prune those as part of its application.
*/}}
{{- define "tenure.hub.labels" -}}
{{ dict "app.kubernetes.io/name" "tenure-hub" "app.kubernetes.io/component" . | toJson }}
{{- end }}

{{/* An object's metadata. It takes the root, the name and the component. */}}
{{- define "tenure.hub.metadata" -}}
name: {{ index . 1 }}
namespace: {{ toJson (first .).Release.Namespace }}
labels: {{ include "tenure.hub.labels" (last .) }}
{{- end }}

{{/* A pod's metadata, and the start of its spec. It takes the root and the component. */}}
{{- define "tenure.hub.pod" -}}
metadata:
  labels: {{ include "tenure.hub.labels" (last .) }}
  {{- with (first .).Values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- include "tenure.scheduling" (first .) | nindent 2 }}
  automountServiceAccountToken: {{ eq (last .) "keys" }}
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What every container has. It takes the capabilities to add. */}}
{{- define "tenure.hub.confined" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    {{- with . }}
    add: {{ toJson . }}
    {{- end }}
{{- end }}

{{/* A container that runs a command of tenure hub. */}}
{{- define "tenure.hub.step" -}}
image: {{ include "tenure.image" . | toJson }}
resources:
  requests: {cpu: 10m, memory: 64Mi}
{{ include "tenure.hub.confined" list }}
{{- end }}

{{/* Spreads a component over nodes and zones. It takes the component, and whether nodes are a must. */}}
{{- define "tenure.hub.spread" -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    {{- if last . }}
    whenUnsatisfiable: DoNotSchedule
    nodeTaintsPolicy: Honor
    {{- else }}
    whenUnsatisfiable: ScheduleAnyway
    {{- end }}
    labelSelector:
      matchLabels: {{ include "tenure.hub.labels" (first .) }}
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{ include "tenure.hub.labels" (first .) }}
{{- end }}

{{/* Lets one pod of a component go at a time. It takes the root and the component. */}}
{{- define "tenure.hub.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tenure.hub.metadata" (list (first .) (print "tenure-hub-" (last .)) (last .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if include "tenure.hasEvictionPolicy" (first .) }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{ include "tenure.hub.labels" (last .) }}
{{- end }}

{{/* The spec of a claim. It takes a value named storage. */}}
{{- define "tenure.hub.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .className }}
storageClassName: {{ toJson . }}
{{- end }}
resources:
  requests: {storage: {{ toJson .size }}}
{{- end }}

{{/* The host name of a member of etcd. It takes the root and the pod's name. */}}
{{- define "tenure.hub.member" -}}
{{ last . }}.tenure-hub-etcd.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{- define "tenure.hub.peers" -}}
{{- range $i := until 3 }}
  {{- $name := print "tenure-hub-etcd-" $i }}
  {{- if $i }},{{ end }}{{ $name }}=https://{{ include "tenure.hub.member" (list $ $name) }}:2380
{{- end }}
{{- end }}

{{/* Lets etcdctl use the pod's Secret. */}}
{{- define "tenure.hub.etcdctl" -}}
- {name: ETCDCTL_CACERT, value: /etc/tenure/tls/ca.crt}
- {name: ETCDCTL_CERT, value: /etc/tenure/tls/tls.crt}
- {name: ETCDCTL_KEY, value: /etc/tenure/tls/tls.key}
{{- end }}

{{/* What the controller's pod and its container get, to work on this hub. */}}
{{- define "tenure.hub.access" -}}
pod:
  volumes:
    - name: hub
      secret: {secretName: tenure-hub-controller}
    - name: authority
      secret:
        secretName: tenure-hub-keys
        items: [{key: ca.crt, path: ca.crt}, {key: ca.key, path: ca.key}]
  initContainers:
    # No administrator's credential is stored. This container signs itself one that lasts for minutes.
    - name: prepare
      {{- include "tenure.hub.step" . | nindent 6 }}
      args: [hub, prepare, "--server=https://tenure-hub.{{ .Release.Namespace }}.svc"]
      volumeMounts:
        - {name: authority, mountPath: /etc/tenure/authority, readOnly: true}
container:
  env:
    - {name: KUBECONFIG, value: /etc/tenure/hub/kubeconfig}
  volumeMounts:
    - {name: hub, mountPath: /etc/tenure/hub, readOnly: true}
{{- end }}
