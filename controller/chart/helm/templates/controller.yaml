{{- /* install.json has the manifests of tenure install. This file only puts the values into them. */}}
{{- $install := .Files.Get "install.json" | fromJson }}
{{- $values := .Values.controller }}
{{- $selector := dict }}
{{- range ternary $install.hosted $install.onHub (eq (.Values.hub.existing | default "") "remote") }}
  {{- $_ := set .metadata "namespace" $.Release.Namespace }}

  {{- if eq .kind "Deployment" }}
    {{- $selector = .spec.selector.matchLabels }}
    {{- $pod := .spec.template.spec }}
    {{- $container := first $pod.containers }}
    {{- $_ := set .spec "replicas" (include "tenure.replicas" (list $ $values.replicas) | int) }}
    {{- $_ := unset .spec.template.metadata "annotations" }}
    {{- if $.Values.podAnnotations }}
      {{- $_ := set .spec.template.metadata "annotations" $.Values.podAnnotations }}
    {{- end }}
    {{- $_ := mergeOverwrite $pod (include "tenure.scheduling" $ | fromYaml) }}
    {{- $_ := set $container "image" (include "tenure.image" $) }}
    {{- $_ := set $container "args" (concat $container.args ($values.extraArgs | default list)) }}
    {{- $_ := mergeOverwrite $container.resources ($values.resources | default dict) }}
    {{- if $.Values.hub.enabled }}
      {{- $_ := unset $pod "serviceAccountName" }}
      {{- $_ := set $pod "automountServiceAccountToken" false }}
      {{- $access := include "tenure.hub.access" $ | fromYaml }}
      {{- range $field, $items := $access.pod }}
        {{- $_ := set $pod $field (concat (get $pod $field | default list) $items) }}
      {{- end }}
      {{- range $field, $items := $access.container }}
        {{- $_ := set $container $field (concat (get $container $field | default list) $items) }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- if and (eq .kind "PodDisruptionBudget") (not (include "tenure.hasEvictionPolicy" $)) }}
    {{- $_ := unset .spec "unhealthyPodEvictionPolicy" }}
  {{- end }}
---
{{ toYaml . }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: tenure
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ toJson $selector }}
spec:
  selector: {{ toJson $selector }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: tenure
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ merge (dict) (.Values.podMonitor.labels | default dict) $selector | toJson }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{ toJson $selector }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ toJson .Values.podMonitor.interval }}
{{- end }}
