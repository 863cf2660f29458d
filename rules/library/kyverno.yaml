# Kyverno's policies.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # The policies that are written in CEL keep the same two fields one level down.
  - {name: status, expression: "observed.?status.?conditionStatus.or(observed.?status).orValue({})"}
  - name: condition
    expression: "[variables.status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, c.?type.orValue('') == 'Ready').first()"
  - name: ready
    expression: >-
      variables.condition.optMap(c, c.?status.orValue('') == 'True' && c.?reason.orValue('Succeeded') == 'Succeeded')
        .or(variables.status.?ready).orValue(false) == true
rules:
  - name: kyverno-not-in-force
    description: Kyverno does not enforce it yet.
    match:
      apiGroups: [kyverno.io, policies.kyverno.io]
      kinds: [Policy, ClusterPolicy, ValidatingPolicy, MutatingPolicy, ImageValidatingPolicy]
    when: "!variables.ready"
    healthy: deny
    reason: Progressing
    message: variables.status.?message.orValue('it is not ready')

  - name: kyverno-refused
    description: Kyverno could not put it in force, and tries again.
    match: &policies {apiGroups: [kyverno.io], kinds: [Policy, ClusterPolicy]}
    when: variables.condition.?status.orValue('') == 'False'
    healthy: deny
    message: variables.condition.?message.orValue('it is not ready')

  - name: kyverno-status
    description: A policy is ready when it is in every member, and has the same rules in each.
    match: *policies
    status:
      - {path: status.ready, to: "size(copies) > 0 && copies.all(c, c.current && c.healthy)"}
      - {path: status.rulecount, to: &ofFirst "copies.filter(c, key in c.status).map(c, c.status[key]).first().orValue(null)"}
      - {path: status.autogen, to: *ofFirst}
