# All that podinfo's chart makes, of whatever kind, goes to every cluster.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: podinfo
spec:
  resourceSelectors:
    - apiVersion: "*"
      kind: "*"
      labelSelector:
        matchLabels: {app.kubernetes.io/name: podinfo}
  propagateDeps: true
  placement: {}
