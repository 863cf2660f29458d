# For audit to find: the marks of a policy that does not exist.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stale
  namespace: default
  labels: {propagationpolicy.karmada.io/permanent-id: 5d0c4b0e-6f3b-4c53-9d53-3f1f4c0a7b11}
  annotations: {propagationpolicy.karmada.io/name: gone, propagationpolicy.karmada.io/namespace: default}
