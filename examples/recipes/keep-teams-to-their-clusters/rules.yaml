# A namespace with the label example.com/pool uses only the clusters that have the same value.
# The roles edit and admin cannot change their own namespace's labels.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: pool
    expression: "namespaceObject == null ? '' : namespaceObject.metadata.labels[?'example.com/pool'].orValue('')"
  - name: outside
    expression: variables.pool != '' && variables.pool != cluster.metadata.labels[?'example.com/pool'].orValue('')
rules:
  # A dependency goes only where the objects that need it are, so this covers those too.
  - name: keep-to-the-pool
    description: A team's objects go only to the clusters of its pool.
    when: variables.outside
    place: deny
    message: "'the namespace is kept to the pool ' + variables.pool"

  # With no cluster to go to, a typo in a label would take all of the team's copies away.
  - name: leave-other-pools
    description: What was elsewhere before the label was set moves into the pool.
    when: variables.outside && hasDestination
    evict: allow

  - name: no-changes-outside-the-pool
    description: A copy that has yet to leave gets nothing new, or the team could go on using it.
    when: variables.outside
    dispatch: deny
    message: "'the namespace is kept to the pool ' + variables.pool"

  - name: no-first-copies-outside-the-pool
    description: Nor does it get a dependency that is made later.
    when: variables.outside
    expedite: deny
