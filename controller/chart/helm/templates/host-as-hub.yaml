{{- /* install.json has the manifests of tenure install. */}}
{{- if eq (.Values.hub.existing | default "") "host" }}
{{- range (.Files.Get "install.json" | fromJson).hub }}
  {{- /* A CRD that is deleted takes all policies along. */}}
  {{- if eq .kind "CustomResourceDefinition" }}
    {{- $_ := set .metadata "annotations" (merge (include "tenure.keep" $ | fromYaml) (.metadata.annotations | default dict)) }}
  {{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
