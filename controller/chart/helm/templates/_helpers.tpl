{{/* Values enter a manifest only through toJson or toYaml, so none can be taken for YAML. */}}

{{- define "tenure.image" -}}
{{ .Values.image | default (print "tenure:" .Chart.AppVersion) }}
{{- end }}

{{/* The fields of a pod's spec that the values set for every pod. */}}
{{- define "tenure.scheduling" -}}
nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") (.Values.nodeSelector | default dict) | toJson }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ toJson . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The annotations of what must outlast the release. */}}
{{- define "tenure.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* A count of pods, which is 0 during a restore. It takes the root and the count. */}}
{{- define "tenure.replicas" -}}
{{ if (first .).Values.hub.restore.snapshot }}0{{ else }}{{ last . | int }}{{ end }}
{{- end }}

{{- define "tenure.hasEvictionPolicy" -}}
{{ if semverCompare ">=1.26.0-0" .Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}
