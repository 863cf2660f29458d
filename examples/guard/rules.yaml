apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: hold-restarts-in-production
    when: "'member2' in effect.restarted.clusters"
    accept: deny
    message: "'it would restart pods in production'"

  - name: hold-wide-changes
    when: effect.reconfigured.count > 1000
    accept: deny
