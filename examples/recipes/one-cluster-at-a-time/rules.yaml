apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: one-cluster-at-a-time
    description: A Deployment changes in the order of the clusters' names, and only while it is healthy in all before.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: copies.exists(c, !c.leaving && !c.healthy && c.cluster.metadata.name < cluster.metadata.name)
    dispatch: deny
