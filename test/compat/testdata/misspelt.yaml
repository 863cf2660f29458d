# For check to find: a field that Deployments do not have.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: misspelt
    match: {apiGroups: [apps], kinds: [Deployment]}
    retain: [spec.replica]
