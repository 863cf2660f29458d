# OpenKruise: its workloads, its rollouts and its game servers.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: conditions
    expression: "[observed.?status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, type(c) == map && has(c.type))"
  - name: met
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True')
  - {name: status, expression: "observed.?status.orValue({})"}
  - {name: phase, expression: "variables.status.?phase.orValue('')"}
  # The kinds have different names for the same three counts.
  - name: asked
    expression: >-
      observed.kind == 'DaemonSet' ? variables.status.?desiredNumberScheduled.orValue(0) :
      observed.kind == 'SidecarSet' ? variables.status.?matchedPods.orValue(0) : observed.?spec.?replicas.orValue(1)
  - name: available
    expression: >-
      ['availableReplicas', 'numberAvailable', 'readyPods', 'readyReplicas', 'updatedAvailableReplicas']
        .filter(count, count in variables.status).map(count, variables.status[count]).filter(n, type(n) == int).first().orValue(0)
  - name: updated
    expression: >-
      ['updatedReplicas', 'updatedNumberScheduled', 'updatedPods', 'updatedReadyReplicas']
        .filter(count, count in variables.status).map(count, variables.status[count]).filter(n, type(n) == int).first().orValue(0)
  - {name: short, expression: "type(variables.asked) == int && variables.available < variables.asked"}
  - {name: outdated, expression: "type(variables.asked) == int ? variables.asked - variables.updated : 0"}
  - name: strategy
    expression: observed.?spec.?updateStrategy.?rollingUpdate.or(observed.?spec.?updateStrategy).orValue({})
  - {name: partition, expression: "variables.strategy.?partition.orValue(0)"}
  # How many pods are meant to stay at an earlier revision. A percentage is rounded up.
  - name: kept
    expression: >-
      type(variables.partition) == int ? variables.partition :
      type(variables.partition) == string && variables.partition.matches('^[0-9]{1,3}%$')
        ? (int(variables.partition.replace('%', '')) * variables.asked + 99) / 100 : 0
  - {name: onDelete, expression: "observed.?spec.?updateStrategy.?type.orValue('') in ['OnDelete', 'NotUpdate']"}
  - name: faults
    expression: variables.met.filter(c, c.type in ['FailedScale', 'FailedUpdate', 'FailedCreatePod', 'FailedUpdatePod', 'SubsetFailure'])
  - name: step
    expression: variables.status.?canaryStatus.or(variables.status.?blueGreenStatus).?currentStepState.orValue('')
  - {name: gameState, expression: "variables.status.?currentState.orValue('')"}
  - name: wanted
    expression: object.?spec.?replicas.orValue(1)
  - name: desired
    expression: copies.map(c, c.desired).sum()
  # Shares fall short of the total for as long as no copy is current.
  - name: divided
    expression: variables.desired == variables.wanted || variables.desired < variables.wanted && !copies.exists(c, c.current)
rules:
  - name: kruise-replicas
    description: OpenKruise's workloads keep their count and their pod spec where a Deployment does.
    match: {apiGroups: [apps.kruise.io], kinds: [CloneSet, StatefulSet]}
    replicas: {path: spec.replicas, podSpec: spec.template.spec, ready: status.readyReplicas}

  - name: kruise-united-replicas
    description: A UnitedDeployment shares its count among its subsets.
    match: &united {apiGroups: [apps.kruise.io], kinds: [UnitedDeployment]}
    replicas: {path: spec.replicas, ready: status.readyReplicas}

  - name: kruise-united-pods
    description: It has the template of one of four kinds of workload.
    match: *united
    pods: [{path: "spec.template[*].spec.template.spec", count: spec.replicas}]

  - name: kruise-game-replicas
    description: Game servers are known by their numbers, and each share would start again at 0.
    match: {apiGroups: [game.kruise.io], kinds: [GameServerSet]}
    replicas: {path: spec.replicas, podSpec: spec.gameServerTemplate.spec, ready: status.readyReplicas, divisible: false}

  - name: kruise-broadcast-replicas
    description: Parallelism only limits how many nodes work at once, so clusters can share it unless it is a percentage.
    match: &broadcast {apiGroups: [apps.kruise.io], kinds: [BroadcastJob]}
    when: type(object.?spec.?parallelism.orValue('')) == int
    replicas: {path: spec.parallelism}

  - name: kruise-node-pods
    description: These run a pod on each node.
    match: {apiGroups: [apps.kruise.io], kinds: [DaemonSet, BroadcastJob]}
    pods: [{path: spec.template.spec}]

  - name: kruise-cron-pods
    description: An AdvancedCronJob has the template of a Job or of a BroadcastJob.
    match: &cron {apiGroups: [apps.kruise.io], kinds: [AdvancedCronJob]}
    pods: [{path: "spec.template[*].spec.template.spec"}]

  - name: kruise-sidecar-pods
    description: A SidecarSet's spec is the part of a pod spec that it injects.
    match: &sidecars {apiGroups: [apps.kruise.io], kinds: [SidecarSet]}
    pods: [{path: spec}]

  - name: kruise-pull-secrets
    description: Nodes pull the images with these.
    match: &pulls {apiGroups: [apps.kruise.io], kinds: [ImagePullJob, ImageListPullJob]}
    depends: [{apiVersion: v1, kind: Secret, path: "spec.pullSecrets[*]"}]

  - name: kruise-broadcast-labels
    description: The member labels the pod template with its own copy's name and UID, and refuses any change to it.
    match: *broadcast
    retain: [spec.template.metadata.labels]

  - name: kruise-not-started
    description: Its controller has not seen it, or its last change, yet.
    match:
      apiGroups: [apps.kruise.io, game.kruise.io, rollouts.kruise.io]
      kinds: [CloneSet, StatefulSet, DaemonSet, UnitedDeployment, SidecarSet, BroadcastJob, AdvancedCronJob,
        ImagePullJob, ImageListPullJob, GameServerSet, GameServer, Rollout]
    when: variables.status == {} || stale
    healthy: deny
    reason: Progressing

  - name: kruise-rolling-out
    description: Some pods are not available, or are still to be updated.
    match: &workloads {apiGroups: [apps.kruise.io, game.kruise.io], kinds: [CloneSet, StatefulSet, DaemonSet, UnitedDeployment, SidecarSet, GameServerSet]}
    when: variables.short || !variables.onDelete && variables.outdated > variables.kept
    healthy: deny
    reason: Progressing
    message: "'%s of %s pods are available, and %s updated'.format([variables.available, variables.asked, variables.updated])"

  - name: kruise-pods-refused
    description: Its controller cannot create or update the pods that are missing, and tries again.
    match: *workloads
    when: "!stale && variables.faults != [] && (variables.short || variables.outdated > variables.kept)"
    healthy: deny
    message: variables.faults[0].?message.orValue(variables.faults[0].type)

  - name: kruise-update-paused
    description: Its updates are paused.
    match: *workloads
    when: variables.strategy.?paused.orValue(false) == true
    healthy: deny
    reason: Paused

  - name: kruise-partition-reached
    description: The update has gone as far as its partition, and waits for that to be lowered.
    match: *workloads
    when: "!stale && !variables.short && variables.outdated > 0 && variables.outdated <= variables.kept"
    healthy: deny
    reason: Paused

  - name: kruise-job-paused
    description: It is paused, and starts nothing new.
    match: {apiGroups: [apps.kruise.io], kinds: [BroadcastJob, AdvancedCronJob]}
    when: observed.?spec.?paused.orValue(false) == true || variables.phase == 'paused'
    healthy: deny
    reason: Paused

  - name: kruise-broadcast-waiting
    description: It has no pod on any node yet.
    match: *broadcast
    when: variables.phase in ['', 'running'] && ['active', 'succeeded'].all(count, variables.status[?count].orValue(0) == 0)
    healthy: deny
    reason: Progressing

  - name: kruise-broadcast-failed
    description: It has failed, on some node or as a whole.
    match: *broadcast
    when: variables.phase == 'failed' || variables.phase == 'completed' && variables.status.?failed.orValue(0) != 0
    healthy: deny
    reason: Failed
    message: variables.met.filter(c, c.type in ['Failed']).first().?message.orValue('some of its pods have failed')

  - name: kruise-cron-without-type
    description: Its controller has not recognised a template in it.
    match: *cron
    when: variables.status.?type.orValue('') == ''
    healthy: deny
    reason: Progressing

  - name: kruise-pull-failed
    description: Some nodes could not pull the image.
    match: *pulls
    when: variables.status.?failed.orValue(0) != 0 || variables.status.?failedImageStatuses.orValue([]) != []
    healthy: deny
    message: variables.status.?message.orValue('some pulls have failed')

  - name: kruise-release-under-way
    description: It is waiting for its workload, or is taking it through its steps.
    match: &rollout {apiGroups: [rollouts.kruise.io], kinds: [Rollout]}
    when: "!(variables.phase in ['Healthy', 'Disabled'])"
    healthy: deny
    reason: Progressing
    message: variables.status.?message.orValue(variables.phase)

  - name: kruise-release-paused
    description: It is paused or disabled, or has reached a pause between two steps.
    match: *rollout
    when: >-
      observed.?spec.?strategy.?paused.orValue(false) == true || variables.phase == 'Disabled' ||
      variables.phase == 'Progressing' && variables.step == 'StepPaused'
    healthy: deny
    reason: Paused
    message: variables.status.?message.orValue('it is paused')

  - name: kruise-release-cancelled
    description: Its last release was rolled back.
    match: *rollout
    when: >-
      !stale && variables.phase == 'Healthy' &&
      variables.conditions.exists(c, c.type == 'Succeeded' && c.?status.orValue('') == 'False')
    healthy: deny
    message: variables.status.?message.orValue('the release did not succeed')

  - name: kruise-game-server-changing
    description: It is being created, updated or deleted.
    match: &gameServer {apiGroups: [game.kruise.io], kinds: [GameServer]}
    when: variables.gameState != 'Ready'
    healthy: deny
    reason: Progressing
    message: "'its state is %s'.format([variables.gameState])"

  - name: kruise-game-server-down
    description: It has crashed, or its pod, node or volume is not working.
    match: *gameServer
    when: >-
      variables.gameState in ['Crash', 'NotReady'] || variables.gameState == 'Ready' &&
      [dyn(variables.conditions), dyn(variables.status.?podStatus.?conditions.orValue([]))].exists(l,
        type(l) == list && l.exists(c, c.?status.orValue('') == 'False'))
    healthy: deny

  # Tools compare these counts with the template's spec.replicas, so only shares are added up.
  - name: kruise-counts
    description: The template has the pods of all shares or, if it is not divided, those of the copy that is furthest behind.
    match: {apiGroups: [apps.kruise.io, game.kruise.io], kinds: [CloneSet, StatefulSet, UnitedDeployment, GameServerSet]}
    status:
      - path: status.replicas
        to: &total >-
          variables.divided ? copies.map(c, c.status[?key].orValue(0)).sum()
            : copies.map(c, [variables.wanted - c.desired + c.status[?key].orValue(0), 0].max()).sort().last().orValue(0)
      - path: status.readyReplicas
        to: &least >-
          variables.divided ? copies.map(c, c.reachable, [c.status[?key].orValue(0), c.desired].min()).sum()
            : copies.map(c, c.reachable ? [variables.wanted - c.desired + c.status[?key].orValue(0), 0].max() : 0).sort().first().orValue(0)
      - {path: status.updatedReplicas, to: *least}
      - {path: status.updatedReadyReplicas, to: *least}

  - name: kruise-available-count
    description: These kinds must also say how many pods are available.
    match: {apiGroups: [apps.kruise.io, game.kruise.io], kinds: [CloneSet, StatefulSet, GameServerSet]}
    status:
      - {path: status.availableReplicas, to: *least}
      - {path: status.labelSelector, to: &agreed "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"}

  - name: kruise-current-count
    description: These must also say how many are of the current revision.
    match: {apiGroups: [apps.kruise.io, game.kruise.io], kinds: [StatefulSet, GameServerSet]}
    status: [{path: status.currentReplicas, to: *least}]

  - name: kruise-revision
    description: The revision is that of a copy which is not healthy, if there is one.
    match: {apiGroups: [apps.kruise.io], kinds: [CloneSet, StatefulSet, UnitedDeployment]}
    status:
      - {path: status.currentRevision, to: &ofWorst "(copies.filter(c, !c.healthy) + copies).first().optFlatMap(c, c.status[?key]).orValue('')"}
      - path: status.conditions
        to: >-
          copies.conditions(object.metadata.generation,
            ['FailedScale', 'FailedUpdate', 'FailedCreatePod', 'FailedUpdatePod', 'SubsetFailure', 'Reconciling'])

  - name: kruise-update-revision
    description: An update is done when this revision is the current one, so both come from the same copy.
    match: {apiGroups: [apps.kruise.io], kinds: [CloneSet, StatefulSet]}
    status: [{path: status.updateRevision, to: *ofWorst}]

  - name: kruise-daemonset-counts
    description: Every node is in one member, so the counts add up.
    match: {apiGroups: [apps.kruise.io], kinds: [DaemonSet]}
    status:
      - {path: status.desiredNumberScheduled, to: &sum "copies.map(c, c.status[?key].orValue(0)).sum()"}
      - {path: status.currentNumberScheduled, to: *sum}
      - {path: status.updatedNumberScheduled, to: *sum}
      - {path: status.numberMisscheduled, to: *sum}
      - {path: status.numberUnavailable, to: "copies.map(c, c.status[?(c.reachable ? key : 'desiredNumberScheduled')].orValue(0)).sum()"}
      - {path: status.numberReady, to: &reachable "copies.map(c, c.reachable, c.status[?key].orValue(0)).sum()"}
      - {path: status.numberAvailable, to: *reachable}
      - path: status.daemonSetHash # Only this version has it, and requires it.
        to: "object.apiVersion.endsWith('/v1alpha1') ? dyn(copies.first().optFlatMap(c, c.status[?key]).orValue('')) : null"

  - name: kruise-sidecar-counts
    description: The pods of all members count.
    match: *sidecars
    status:
      - {path: status.matchedPods, to: *sum}
      - {path: status.updatedPods, to: *sum}
      - {path: status.readyPods, to: *reachable}
      - {path: status.updatedReadyPods, to: *reachable}

  - name: kruise-job-counts
    description: The nodes of all members count, and it ends when the last copy does.
    match: {apiGroups: [apps.kruise.io], kinds: [BroadcastJob, ImagePullJob, ImageListPullJob]}
    status:
      - {path: status.desired, to: *sum}
      - {path: status.active, to: *sum}
      - {path: status.succeeded, to: *sum}
      - {path: status.startTime, to: "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().first().orValue(null)"}
      - path: status.completionTime
        to: "copies.all(c, type(c.status[?key].orValue(null)) == string) ? copies.map(c, c.status[key]).sort().last().orValue(null) : null"

  - name: kruise-broadcast-phase
    description: The phase is the worst copy's.
    match: *broadcast
    status:
      - {path: status.failed, to: *sum}
      - path: status.phase
        to: "['failed', 'paused', 'running', 'completed'].filter(p, copies.exists(c, c.status.?phase.orValue('running') == p)).first()"

  - name: kruise-cron-status
    description: It is active where any copy is, and last ran when any copy did.
    match: *cron
    status:
      - {path: status.type, to: *agreed}
      - {path: status.active, to: "copies.map(c, c.status[?key].orValue([])).flatten()"}
      - {path: status.lastScheduleTime, to: "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().last().orValue(null)"}

  - name: kruise-release-status
    description: It is at the step of a copy that is not done, if there is one.
    match: *rollout
    variables:
      - {name: worst, expression: "(copies.filter(c, !c.healthy) + copies).first()"}
    status:
      - {path: status.phase, to: "variables.worst.optMap(c, c.current ? c.status[?key].orValue('Initial') : 'Progressing').orValue('Initial')"}
      - {path: status.message, to: *ofWorst}
      - path: status.currentStepIndex # Only v1beta1 has these two, and requires them.
        to: "object.apiVersion.endsWith('/v1alpha1') ? null : dyn(variables.worst.optFlatMap(c, c.status[?key]).orValue(0))"
      - path: status.currentStepState
        to: "object.apiVersion.endsWith('/v1alpha1') ? null : dyn(variables.worst.optFlatMap(c, c.status[?key]).orValue(''))"

  - name: kruise-broadcast-finished
    description: A BroadcastJob that has ended, or went while nobody looked, would run a second time.
    match: *broadcast
    when: >-
      finished || !deletionSeen || lastStatus.?phase.orValue('') in ['completed', 'failed']
    recreate: deny

  - name: kruise-broadcast-runs-once
    description: "A BroadcastJob that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *broadcast
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        s.?phase.orValue('') in ['completed', 'failed']))
    schedule: deny
