apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # No rule can tell why a manifest changes, so this stages the edits of templates and overrides too.
  - name: canary-first
    description: Whatever an edit of the rules does to an object, it does in the canary cluster for ten minutes first.
    when: >-
      !('canary' in cluster.metadata.labels) &&
      copies.exists(c, 'canary' in c.cluster.metadata.labels && !c.leaving && !(c.healthy && elapsed(c.since, duration('10m'))))
    dispatch: deny
