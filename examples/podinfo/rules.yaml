apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
  namespace: tenure-system
  labels:
    tenure.dev/rules: "true"
data:
  rules.yaml: |
    apiVersion: tenure.dev/v1alpha1
    kind: RuleSet
    rules:
      - name: greeting
        match: {apiGroups: [apps], kinds: [Deployment]}
        when: object.metadata.name == 'podinfo'
        set:
          - path: spec.template.spec.containers[*].env[name=PODINFO_UI_MESSAGE]
            to: "{'value': 'Hello from ' + cluster.metadata.name}"
