# For single objects there is a built-in rule: label them
# resourcetemplate.karmada.io/retain-replicas: "true". This one is for whole clusters.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: member-hpa-owns-replicas
    description: In a cluster labelled autoscaled, the hub gives only the first replica count.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet]}
    when: "'autoscaled' in cluster.metadata.labels"
    retain:
      - spec.replicas
