{{- $hub := .Values.hub }}
{{- /* With a default, an upgrade that forgot its values would stop the hub, and make the host one. */}}
{{- if eq (empty $hub.enabled) (empty $hub.existing) }}
  {{- fail "choose one hub: hub.enabled=true brings one, hub.existing=host uses this cluster, and hub.existing=remote another" }}
{{- end }}
{{- if and $hub.existing (ne .Release.Namespace "tenure-system") }}
  {{- fail "with hub.existing, the release must be in the namespace tenure-system" }}
{{- end }}
{{- if and $hub.existing $hub.restore.snapshot }}
  {{- fail "hub.restore needs hub.enabled=true" }}
{{- end }}
