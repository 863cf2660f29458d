# A scenario of format 1 shows that a Rollout is not divided without a rule of one's own. That was a wrong result.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - {name: argo-rollout-replicas, disabled: true}
