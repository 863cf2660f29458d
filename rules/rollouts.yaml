# In which order clusters get a change.
#
# `stage` follows the label that a policy names in tenure.dev/rollout-by. Without one, it is 0 everywhere.
# Stages are passed by an application as a whole, so the rules go by `app`, and say the same of each of its objects.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: soak
    expression: duration(policy.metadata.annotations[?'tenure.dev/rollout-soak'].orValue('0s'))
  - name: tolerance
    expression: policy.metadata.annotations[?'tenure.dev/rollout-tolerate'].orValue('0')
  - name: earlierStages
    expression: app.stages.filter(s, s.number < stage && s.clusters > 0)
  - name: tooManyDown
    expression: >-
      variables.earlierStages.exists(s, s.down > 0 && (s.down == s.clusters || (variables.tolerance.endsWith('%')
        ? s.down * 100 > s.clusters * int(variables.tolerance.replace('%', '')) : s.down > int(variables.tolerance))))
  - name: earlierStagesHavePassed
    expression: "!variables.tooManyDown && variables.earlierStages.all(s, s.healthy && elapsed(s.since, variables.soak))"
  # A release that has begun in a cluster is completed there, whatever happens elsewhere.
  - name: goesAhead
    expression: app.here.begun || app.stages[stage - 1].urgent
  - name: stagesToApprove
    expression: policy.metadata.annotations[?'tenure.dev/rollout-approve'].orValue('').split(',').map(name, name.trim()).filter(name, name != '')
  # A name that no stage has is probably a typo, which must not let a change into production.
  - name: needsApproval
    expression: variables.stagesToApprove.exists(name, name == app.stages[stage - 1].name || !app.stages.exists(s, s.name == name))
  - name: lacksApproval
    expression: variables.needsApproval && !app.stages[stage - 1].approved && !app.here.begun
rules:
  # `dispatch` is evaluated wherever a manifest would change, be it for an edit, an
  # override or a rule. With a no, the cluster keeps the manifest that it has.
  - name: dispatch-changes
    description: A change goes to every cluster at once.
    dispatch: allow

  - name: wait-for-more-edits
    description: A release is many edits, and a stage gets them together.
    when: stage > 0 && !app.settled
    dispatch: deny
    waitsFor: &quiet "'its application to have no edit for some seconds'"

  - name: wait-for-earlier-stages
    description: A stage gets a change once the application has been healthy in all earlier ones for the soak time.
    when: stage > 0 && !variables.goesAhead && !variables.earlierStagesHavePassed
    dispatch: deny

  - name: wait-for-approval
    description: The stages in tenure.dev/rollout-approve get only the version that a person has approved.
    when: stage > 0 && variables.lacksApproval
    dispatch: deny
    reason: Approval
    waitsFor: &approval "'tenure approve ' + app.name"

  - name: wait-for-every-manifest
    description: A cluster for which one object of a release cannot be made keeps all of the old version.
    when: stage > 0 && app.here.unrendered && !app.here.begun
    dispatch: deny
    waitsFor: &rendered "'another object of its application to have a manifest for the cluster'"

  - name: stop-what-has-failed
    description: A change that failed in a stage stays held back with all of its release, even if that stage no longer has a copy.
    variables:
      - name: failedAndLeft
        expression: failed && !copies.exists(c, !c.leaving && c.stage < stage)
    when: stage > 0 && (variables.failedAndLeft || app.here.failed) && !variables.goesAhead
    dispatch: deny
    message: "'it has failed in a cluster that the object has left, and needs a fix'"

  # `retire` is evaluated for the copies of a deleted object. With a no, the cluster keeps its copy.
  - name: retire-copies
    description: A deletion goes to every cluster at once.
    retire: allow

  - name: retire-after-the-edits
    description: A deletion may be the first half of a replacement, or the first step of an uninstall.
    when: stage > 0 && !app.settled
    retire: deny
    waitsFor: *quiet

  - name: retire-stage-by-stage
    description: A held stage keeps all of the old version. Where nothing else of the application is left, there is none to keep.
    when: stage > 0 && app.here.present && !variables.goesAhead && (app.here.failed || !variables.earlierStagesHavePassed)
    retire: deny
    waitsFor: "'its application to pass the earlier stages'"

  - name: retire-with-every-manifest
    description: The old version of that object may still need this one.
    when: stage > 0 && app.here.unrendered && !app.here.begun
    retire: deny
    waitsFor: *rendered

  - name: retire-on-approval
    description: A deletion is part of the version that is approved.
    when: stage > 0 && app.here.present && variables.lacksApproval
    retire: deny
    reason: Approval
    waitsFor: *approval

  # `begin` is evaluated when one object gets past the rules above. One that a rule of yours exempts must not take the others along.
  - name: begin-when-passed
    description: Once an application has passed the earlier stages, all of it gets into the cluster, even if they fail meanwhile.
    when: stage > 0 && app.settled && !app.here.unrendered && !variables.lacksApproval && (variables.goesAhead || variables.earlierStagesHavePassed)
    begin: allow

  # `expedite` is evaluated where the dispatch rules would hold a first copy back.
  - name: expedite-replacements
    description: The copy that it replaces is leaving, and the cluster has no older version to keep.
    when: replacing
    expedite: allow

  - name: expedite-dependencies
    description: What needs it has been let through, and cannot run without it.
    when: required
    expedite: allow

  - name: expedite-nothing-unseen
    description: A dependency that no cluster has yet was no part of any approval, so it needs one of its own.
    when: required && 'Approval' in deniedFor && !copies.exists(c, c.applied)
    expedite: deny
