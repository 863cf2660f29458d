apiVersion: v1
kind: Namespace
metadata:
  name: tenure-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    namespace.karmada.io/skip-auto-propagation: "true"
