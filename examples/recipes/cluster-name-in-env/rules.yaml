apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # The path ends at an item, so the rule adds the variable where it is missing, and
  # replaces it where it is not. With `.value` at the end it would only fill it in.
  - name: cluster-name-in-env
    description: Logs and metrics must say which cluster they come from.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, DaemonSet]}
    when: "'example.com/needs-cluster-name' in object.metadata.labels"
    set:
      - path: spec.template.spec.containers[*].env[name=CLUSTER_NAME]
        to: "{'value': cluster.metadata.name}"
