# An edit that a hub would hold: without its count, each copy falls back to one replica.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: no-replicas
    match: {apiGroups: [apps], kinds: [Deployment]}
    prune: [spec.replicas]
