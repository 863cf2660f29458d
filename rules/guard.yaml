# Which edits of the rules take effect by themselves.
#
# The controller tries an edit on the whole fleet, and these rules see the result as `effect`.
# The rules in force are asked, not the edited ones. What they deny is held until somebody approves it.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # The first rules of a hub may arrive after its objects. They take nothing away while there is no copy.
  - name: settingUp
    expression: effect.onlyAdds && effect.copies == 0
rules:
  - name: accept-edits
    description: An edit takes effect at once, unless another rule holds it.
    accept: allow

  - name: hold-deletions
    description: One misspelt label must not empty the fleet.
    when: "!variables.settingUp && effect.deleted.count > 0"
    accept: deny
    reason: Deletes
    message: "'it would delete copies'"

  - name: hold-evictions
    description: A copy that leaves its cluster is deleted in the end, or is left without a keeper.
    when: "!variables.settingUp && effect.evicted.count > 0"
    accept: deny
    reason: Evicts
    message: "'it would evict copies'"

  - name: hold-emptying
    description: A ConfigMap without its data is as good as deleted.
    when: "!variables.settingUp && effect.emptied.count > 0"
    accept: deny
    reason: Empties
    message: "'it would empty copies'"

  - name: hold-lost-replicas
    description: Without its retain rule, a count that an autoscaler chose falls back to the hub's.
    when: "!variables.settingUp && effect.replicasLost.count > 0"
    accept: deny
    reason: ScalesDown
    message: "'it would take replicas away'"

  - name: hold-sending
    description: What the rules keep on the hub may be a secret, and cannot be unsent.
    when: "!variables.settingUp && effect.sent.count > 0"
    accept: deny
    reason: Sends
    message: "'it would send objects that are only on the hub'"

  - name: hold-failures
    description: An object on which a rule fails gets no more of its edits.
    when: "!variables.settingUp && effect.failing.count > 0"
    accept: deny
    reason: Fails
    message: "'a rule would fail'"

  - name: hold-wide-changes
    description: A change of many copies deserves a second look. Labels and annotations are cheap to put back.
    when: "!variables.settingUp && effect.reconfigured.count > 100"
    accept: deny
    reason: Wide
    message: "'it would change more than 100 copies beyond their labels and annotations'"

  - name: hold-the-untried
    description: Nobody knows what the edit does to objects that cannot be read now.
    when: "!variables.settingUp && effect.untried.count > 0"
    accept: deny
    reason: Untried
    message: "'it could not be tried on every object'"
