apiVersion: v1
kind: Namespace
metadata:
  name: tenure-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    {{- if .Companion}}
    namespace.karmada.io/skip-auto-propagation: "true"
    {{- end}}
