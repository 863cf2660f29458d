# When a move ends.
#
# `evict` starts a move, and `purge` ends it. In between the copy is leaving: it runs
# as it is, while its replicas start elsewhere. `shrink` does the same for part of a share.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: stayingCopies
    expression: copies.filter(c, !c.leaving)
  - name: givenUp
    expression: copies.map(c, c.givesUp).sum()
  # A copy that stays only because it is out of reach, or has finished, is not expected to serve.
  - name: allServe
    expression: variables.stayingCopies.all(c, c.serving >= c.desired && c.serving >= c.raised || !c.placed && (!c.reachable || c.finished))
  - name: madeUpFor
    expression: variables.givenUp == 0 || copies.map(c, c.gained).sum() >= variables.givenUp || variables.allServe
  # A custom kind that no controller has reported on may never run. Kubernetes' own always have their controller.
  - name: silent
    expression: copies.filter(c, c.placed && c.applied && !c.reports)
  # One that was silent before the move is none of its business, as long as some copy is left that reports.
  - name: heardFrom
    expression: >-
      !isCustom || size(variables.silent) == 0 || !copies.exists(c, c.leaving && c.status != {}) ||
      variables.silent.all(c, c.since < eviction.since) && variables.stayingCopies.exists(c, c.reports)
  - name: servesNoLess
    expression: variables.madeUpFor && variables.heardFrom
  # Nothing of an application goes until all is replaced, and its workloads go before what they use.
  - name: workloadsHaveGone
    expression: hasPods || !ready || !app.here.running
  - name: applicationIsReplaced
    expression: app.here.replaced && variables.workloadsHaveGone
  - name: clusterPurgeMode
    expression: failover.?cluster.?purgeMode.orValue('Gracefully')
  - name: applicationPurgeMode
    expression: failover.?application.?purgeMode.orValue('Gracefully')
  - name: gracePeriod
    expression: duration(string(failover.?application.?gracePeriodSeconds.orValue(600)) + 's')
  - name: leftForOutage
    expression: "'Outage' in eviction.reasons"
  - name: leftForHealth
    expression: "'Unhealthy' in eviction.reasons"
  # The rest only puts into words what the copies that stay have yet to do.
  - name: unapplied
    expression: variables.stayingCopies.filter(c, !c.applied && !c.held)
  - name: unhealthy
    expression: variables.stayingCopies.filter(c, c.health != 'Healthy')
  - name: behind
    expression: >-
      size(variables.unapplied) > 0 ? variables.unapplied :
      size(variables.unhealthy) > 0 ? variables.unhealthy : variables.silent
  - name: clustersBehind
    expression: variables.behind.map(c, c.cluster.metadata.name)
  - name: someBehind
    expression: >-
      size(variables.behind) <= 10 ? variables.clustersBehind.join(', ') :
      variables.clustersBehind.slice(0, 10).join(', ') + ' and ' + string(size(variables.behind) - 10) + ' more'
  - name: lowered
    expression: >-
      variables.stayingCopies.filter(c, c.applied && c.desired < c.raised).map(c,
        '%d replicas in %s, whose own count is %d'.format([c.raised, c.cluster.metadata.name, c.desired]))
  - name: awaited
    expression: >-
      size(variables.stayingCopies) == 0 ? 'another cluster to take the object' :
      size(variables.unapplied) > 0 ? 'the object to be applied in ' + variables.someBehind :
      size(variables.unhealthy) > 0 ? 'the object to be healthy in ' + variables.someBehind :
      !variables.heardFrom ? 'the object to have a status in ' + variables.someBehind :
      !variables.madeUpFor ? (variables.lowered + ['the other clusters to serve as much'])[0] :
      !app.here.replaced ? 'the rest of its application to be replaced' :
      !variables.workloadsHaveGone ? 'the workloads of its application to go first' : ''
rules:
  - name: shrink-when-replaced
    description: A share falls once the shares that grow serve what it gives up.
    when: variables.madeUpFor
    shrink: allow
    waitsFor: "'the other clusters to serve as much'"

  - name: purge-when-replaced
    description: A leaving copy is deleted once the others are applied, and serve what it does. If it was healthy, they must be healthy too.
    when: >-
      copies.exists(c, !c.leaving && c.applied && (c.healthy || !wasHealthy && c.placed)) &&
      copies.all(c, c.leaving || c.applied && (c.healthy || !wasHealthy || !c.placed)) &&
      variables.servesNoLess && variables.applicationIsReplaced
    purge: allow
    waitsFor: variables.awaited

  - name: purge-when-unwanted
    description: There is nothing to wait for if the object is unclaimed, or was evicted with no cluster to move to.
    when: policy == null || !placementChanged && !hasDestination && copies.all(c, c.leaving)
    purge: allow

  - name: purge-after-the-outage
    description: A cluster that is still wanted is placed again when it is back, which cancels its eviction. A failover or a drain is meant to last.
    when: policy != null && selected && !ready && !has(failover.cluster) && !('Drain' in eviction.reasons)
    purge: deny
    waitsFor: "'its cluster to be ready'"

  - name: purge-when-resumed
    description: Nothing changes in a cluster to which dispatching is suspended.
    when: suspended
    purge: deny
    waitsFor: "variables.awaited == '' ? 'dispatching to be resumed' : variables.awaited"

  - name: purge-during-a-rollout
    description: A move does not wait for a change that is held back, nor for a copy that was unhealthy before it began.
    when: >-
      copies.exists(c, c.held) && copies.exists(c, !c.leaving && c.health == 'Healthy') &&
      copies.all(c, !c.placed || c.health == 'Healthy' || c.held && c.generation == 0 ||
        c.health == 'Unhealthy' && (!wasHealthy || c.since < eviction.since)) &&
      variables.madeUpFor && variables.applicationIsReplaced
    purge: allow

  - name: purge-directly
    description: With the purgeMode Directly, the old copy is deleted before the new one is created.
    variables:
      - name: clusterFailedOver
        expression: variables.leftForOutage || 'Tainted' in eviction.reasons
    when: >-
      variables.leftForHealth
        ? variables.applicationPurgeMode == 'Directly'
        : variables.clusterFailedOver && variables.clusterPurgeMode == 'Directly'
    purge: allow

  - name: purge-once-it-is-back
    description: A copy cannot be deleted while its cluster is down, and afterwards it may be the only one that works.
    when: "!ready && variables.leftForOutage && variables.clusterPurgeMode != 'Directly'"
    purge: deny
    waitsFor: "'its cluster to be ready'"

  - name: wait-out-the-grace-period
    description: A copy that failed may still serve some requests, so it waits for healthy ones, up to gracePeriodSeconds.
    when: >-
      variables.leftForHealth && variables.applicationPurgeMode == 'Gracefully' &&
      copies.exists(c, c.placed && c.health != 'Healthy') && !elapsed(eviction.since, variables.gracePeriod)
    purge: deny
    waitsFor: variables.awaited

  - name: purge-after-the-grace-period
    description: After the grace period a failed copy is deleted, unless it has recovered, serves more than the others make up for, or is the only one within reach.
    when: >-
      variables.leftForHealth && !wasHealthy && variables.servesNoLess &&
      variables.stayingCopies.exists(c, c.applied && c.reachable) && elapsed(eviction.since, variables.gracePeriod) &&
      variables.applicationIsReplaced
    purge: allow

  - name: never-purge-on-request
    description: With the purgeMode Never, the old copy stays until somebody sets suppressDeletion to false in the binding.
    when: variables.leftForHealth && variables.applicationPurgeMode == 'Never' && eviction.?suppressDeletion.orValue(true)
    purge: deny
    waitsFor: "'suppressDeletion to be set to false in the binding'"
