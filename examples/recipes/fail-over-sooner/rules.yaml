apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # It has the name of a built-in rule, and so takes its place.
  - name: failover-when-not-ready
    description: An outage is tolerated for one minute, or for half an hour by what has state.
    when: >-
      has(failover.cluster) && !ready &&
      [readiness.since, othersReadySince].all(t, elapsed(t, duration(object.kind == 'StatefulSet' ? '30m' : '1m')))
    evict: allow
