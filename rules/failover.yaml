# When an object moves away from trouble.
#
# `evict` is evaluated only where `place` says no. An outage does that by itself.
# For the other causes a place rule says when, and an evict rule follows its reason.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: outageTolerance
    expression: readiness.?toleratedFor.orValue(duration('5m'))
  - name: leftForOutage
    expression: "'Outage' in eviction.reasons"
  - name: leftForHealth
    expression: "'Unhealthy' in eviction.reasons"
  - name: stayingCopies
    expression: copies.filter(c, !c.leaving)
rules:
  - name: failover-when-not-ready
    description: An outage is tolerated for five minutes, and counts only while the hub reaches another cluster.
    when: >-
      has(failover.cluster) && !ready &&
      elapsed(readiness.since, variables.outageTolerance) && elapsed(othersReadySince, variables.outageTolerance)
    evict: allow
    reason: Outage

  - name: toleration-runs-out
    description: A NoExecute taint rules out a cluster once the policy's toleration expires.
    when: has(failover.cluster) && taints.exists(t, t.effect == 'NoExecute' && elapsed(t.since, t.toleratedFor))
    place: deny
    reason: Tainted

  - name: failover-when-tainted
    description: The object leaves a cluster once its toleration has expired.
    when: "'Tainted' in deniedFor"
    evict: allow
    reason: Tainted

  - name: unhealthy-too-long
    description: A long failure is blamed on the cluster, unless it is paused, has a change that is held back elsewhere, or all of several copies fail.
    variables:
      - name: failing
        expression: copy != null && !copy.leaving && copy.health == 'Unhealthy' && copy.state != 'Paused'
      - name: aheadOfOthers
        expression: "!copy.held && copies.exists(c, c.held)"
      - name: failsEverywhere
        expression: size(variables.stayingCopies) > 1 && variables.stayingCopies.all(c, c.health == 'Unhealthy')
      - name: tolerance
        expression: duration(string(failover.application.decisionConditions.?tolerationSeconds.orValue(300)) + 's')
    when: >-
      has(failover.application) && variables.failing &&
      !variables.aheadOfOthers && !variables.failsEverywhere && elapsed(copy.since, variables.tolerance)
    place: deny
    reason: Unhealthy

  - name: failover-when-unhealthy
    description: The object leaves a cluster where it has been unhealthy for too long.
    when: "'Unhealthy' in deniedFor"
    evict: allow
    reason: Unhealthy

  - name: draining
    description: tenure drain taints a cluster, and no toleration lets new objects in.
    when: taints.exists(t, t.key == 'tenure.dev/drain')
    place: deny
    reason: Drain

  - name: evict-when-drained
    description: Objects leave a cluster that is being drained. What has data would start empty elsewhere, so it leaves only with --without-data.
    variables:
      - name: withoutData
        expression: taints.exists(t, t.key == 'tenure.dev/drain' && t.value == 'without-data')
      - name: mayHaveData
        expression: copy != null && (copy.data != [] || copy.dataUnknown)
      - name: makesClaims
        expression: dyn(object).?spec.?volumeClaimTemplates.orValue([]) != []
    when: "'Drain' in deniedFor && (variables.withoutData || !variables.mayHaveData && !variables.makesClaims)"
    evict: allow
    reason: Drain

  - name: stay-without-a-replacement
    description: A copy in trouble is better than none. One that follows its application needs no other to take its place.
    variables:
      - name: stillWanted
        expression: selected || !placementChanged
      - name: failsOver
        expression: size(failover) > 0 && (!ready || size(deniedBy) > 0)
    when: "!replaceable && variables.stillWanted && (variables.failsOver || 'Drain' in deniedFor) && !('Application' in deniedFor)"
    evict: deny

  - name: finished-jobs-stay
    description: The copy is the record that the Job has run in this cluster.
    match: {apiGroups: [batch], kinds: [Job]}
    when: >-
      policy != null && copy != null &&
      copy.status.?conditions.orValue([]).exists(c, c.type in ['Complete', 'Failed'] && c.status == 'True')
    evict: deny

  - name: finished-pods-stay
    description: The same for a Pod that has done its work.
    match: {apiGroups: [""], kinds: [Pod]}
    when: policy != null && copy != null && copy.status.?phase.orValue('') == 'Succeeded'
    evict: deny

  - name: no-return-while-flapping
    description: A cluster that comes back cancels a failover only if the failover has not worked, and only after staying ready for as long as an outage is tolerated.
    variables:
      - name: isBack
        expression: eviction != null && eviction.leaving && variables.leftForOutage && ready
      # The part that has failed elsewhere is the first to return, and the rest then looks healthy.
      - name: applicationHasMoved
        expression: app.healthy && !app.clusters.exists(c, c.name == cluster.metadata.name)
      - name: failoverHasWorked
        expression: size(variables.stayingCopies) > 0 && variables.stayingCopies.all(c, c.healthy) && variables.applicationHasMoved
    when: variables.isBack && (!elapsed(readiness.since, variables.outageTolerance) || variables.failoverHasWorked)
    place: deny

  - name: no-return-to-a-failure
    description: An application that fails everywhere tries each cluster once. Ten healthy minutes elsewhere reset that.
    variables:
      - name: longGone
        expression: "!eviction.leaving && elapsed(eviction.since, duration('10m'))"
      - name: longWell
        expression: copies.all(c, c.applied && c.health != 'Unhealthy' && elapsed(c.since, duration('10m')))
    when: has(failover.application) && eviction != null && variables.leftForHealth && !(variables.longGone && variables.longWell)
    place: deny
