apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: worker-replicas
    description: A Worker keeps its count and its pod spec where a Deployment does.
    match: {apiGroups: [example.com], kinds: [Worker]}
    replicas: {path: spec.replicas, podSpec: spec.template.spec}
