# A Database has a phase, and neither conditions nor an observedGeneration.
# Without these rules every copy counts as healthy, and the template has no status.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: database-not-running
    description: Its operator does not say that it is running.
    match: &databases {apiGroups: [example.com], kinds: [Database]}
    when: observed.?status.?phase.orValue('') != 'Running'
    healthy: deny

  - name: database-status
    description: It has failed if one copy has, and is running when all are.
    match: *databases
    status:
      - path: status.phase
        to: >-
          copies.exists(c, c.current && c.status.?phase.orValue('') == 'Failed') ? 'Failed'
            : copies.size() > 0 && copies.all(c, c.healthy) ? 'Running' : 'Pending'
      - path: status.connections
        to: copies.map(c, c.status.?connections.orValue(0)).sum()
