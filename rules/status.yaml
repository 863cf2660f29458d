# What the template's status says of its copies, so that kubectl, Helm and Flux
# on the hub say done when every copy is done, and failed when one has failed.
#
# A copy is `current` if its member is ready, has the manifest as it is now,
# and has observed it. One that is not `reachable` has only its last status, so
# none of its pods count as ready. In `to`, `key` is the last step of the path.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: wanted
    expression: object.?spec.?replicas.orValue(1)
  - name: desired
    expression: copies.map(c, c.desired).sum()
  # Shares fall short of the total for as long as no copy is current.
  - name: divided
    expression: variables.desired == variables.wanted || variables.desired < variables.wanted && !copies.exists(c, c.current)
  # A copy that has not reported on the object as it is now counts as Pending.
  - name: phases
    expression: "copies.map(c, c.current ? c.status.?phase.orValue('Pending') : 'Pending')"
  # A workload that is done itself says so only when its application is. One that has failed says that at once.
  - name: awaitsApplication
    expression: >-
      size(copies) > 0 && copies.all(c, c.current && c.healthy && has(c.status.observedGeneration)) && !(app.applied && app.settled)
  - name: application
    expression: >-
      !variables.awaitsApplication ? [] : [{'type': 'Reconciling', 'status': 'True', 'reason': 'ApplicationNotApplied',
        'message': 'the rest of the application ' + app.name + ' has yet to be applied'}]
rules:
  # These two are for every kind. A rule that names the kind outranks them, path by path.
  - name: observed-generation
    description: The template counts as observed only while every copy is, and the rest of its application is applied.
    variables:
      - name: counted
        expression: copies.exists(c, type(c.status.?observedGeneration.orValue('')) == int)
      - name: observed
        expression: copies.all(c, c.current && has(c.status.observedGeneration)) && !variables.awaitsApplication
      - name: generation
        expression: "variables.observed ? object.metadata.generation : object.metadata.generation - 1"
    status:
      - path: status.observedGeneration
        to: "variables.counted ? dyn(variables.generation) : null"

  # For each type, `conditions` takes the worst copy's. The types that are listed
  # are bad news when True. A copy that is not current counts as Reconciling.
  - name: gather-conditions
    description: One copy that is not ready makes the whole not ready, and the message names its cluster.
    variables:
      - name: gathered
        expression: copies.conditions(object.metadata.generation, ['Stalled', 'Failed', 'Degraded', 'ReplicaFailure', 'Reconciling'])
      # Helm and Flux read only these three of a custom kind, and would take one that has none of them for done.
      - name: looksDone
        expression: >-
          !variables.gathered.exists(c, c.type == 'Ready' && c.?status.orValue('') != 'True' ||
            c.type in ['Stalled', 'Reconciling'] && c.?status.orValue('') == 'True')
      - name: unwell
        expression: copies.filter(c, c.state in ['Progressing', 'Failed']).map(c, c.cluster.metadata.name)
    status:
      - path: status.conditions
        to: >-
          variables.awaitsApplication ? variables.application + variables.gathered.filter(c, c.type != 'Reconciling') :
          object.apiVersion.contains('.') && variables.unwell != [] && variables.looksDone
            ? [{'type': 'Reconciling', 'status': 'True', 'reason': 'CopyNotHealthy', 'message': variables.unwell[0] + ': the copy is not healthy'}] +
              variables.gathered.filter(c, c.type != 'Reconciling')
            : variables.gathered

  - name: conditions-without-reconciling
    description: Their own conditions say whether they are done, and Reconciling would hide a failure from kstatus.
    match: {apiGroups: [apps, ""], kinds: [Deployment, Pod]}
    status:
      - path: status.conditions
        to: variables.application + copies.conditions(object.metadata.generation, ['ReplicaFailure', 'DisruptionTarget'])

  - name: hub-owned-status
    description: The status of these kinds describes the hub's own object, so it is left alone.
    match:
      apiGroups: ["", apiextensions.k8s.io, apiregistration.k8s.io, admissionregistration.k8s.io, flowcontrol.apiserver.k8s.io]
      kinds: [Namespace, Node, CustomResourceDefinition, APIService, ValidatingAdmissionPolicy, FlowSchema, PriorityLevelConfiguration]
    status:
      - {path: status.conditions, to: optional.none()}
      - {path: status.observedGeneration, to: optional.none()}

  - name: divided-counts
    description: Shares add up, but one member's surplus must not hide another's shortfall.
    match: &counted {apiGroups: [apps], kinds: [Deployment, StatefulSet, ReplicaSet]}
    when: variables.divided
    status:
      - {path: status.replicas, to: &sum "copies.map(c, c.status[?key].orValue(0)).sum()"}
      - {path: status.unavailableReplicas, to: "copies.map(c, c.reachable ? c.status[?key].orValue(0) : c.desired).sum()"}
      - {path: status.readyReplicas, to: &serving "copies.map(c, c.reachable, [c.status[?key].orValue(0), c.desired].min()).sum()"}
      - {path: status.availableReplicas, to: *serving}
      - {path: status.updatedReplicas, to: &capped "copies.map(c, [c.status[?key].orValue(0), c.desired].min()).sum()"}
      - {path: status.currentReplicas, to: *capped}
      - {path: status.fullyLabeledReplicas, to: *capped}

  # Tools compare these counts with the template's spec.replicas, and would never
  # be done with a sum. `tenure status` has the true totals.
  - name: duplicated-counts
    description: Where replicas are not divided, the template is missing as many as the copy that is furthest behind.
    match: *counted
    when: "!variables.divided"
    variables:
      - name: excesses
        expression: copies.map(c, c.status.?replicas.orValue(0) - c.desired)
      # That of the copy which is furthest off, in either direction.
      - name: excess
        expression: "variables.excesses.sortBy(n, n < 0 ? n : -n).first().orValue(0)"
      - name: someUnreachable
        expression: copies.exists(c, !c.reachable && c.desired > 0)
    status:
      - path: status.replicas
        to: "size(copies) == 0 ? 0 : [variables.wanted + variables.excess, 0].max()"
      - path: status.unavailableReplicas
        to: "([0] + copies.map(c, c.reachable ? c.status[?key].orValue(0) : c.desired)).max()"
      - path: status.readyReplicas
        to: &leastServing >-
          size(copies) == 0 || variables.someUnreachable ? 0
            : [variables.wanted - copies.map(c, [c.desired - c.status[?key].orValue(0), 0].max()).max(), 0].max()
      - {path: status.availableReplicas, to: *leastServing}
      - path: status.updatedReplicas
        to: &least >-
          size(copies) == 0 ? 0
            : [variables.wanted - copies.map(c, [c.desired - c.status[?key].orValue(0), 0].max()).max(), 0].max()
      - {path: status.currentReplicas, to: *least}
      - {path: status.fullyLabeledReplicas, to: *least}

  - name: statefulset-revisions
    description: kubectl compares these two to see if an update is done, so they come from a copy in which they differ.
    match: {apiGroups: [apps], kinds: [StatefulSet]}
    variables:
      - name: updating
        expression: copies.filter(c, c.status.?currentRevision != c.status.?updateRevision)
    status:
      - {path: status.currentRevision, to: &revision "(variables.updating + copies).first().optFlatMap(c, c.status[?key])"}
      - {path: status.updateRevision, to: *revision}

  - name: daemonset-counts
    description: Every node is in one member, so the counts add up.
    match: {apiGroups: [apps], kinds: [DaemonSet]}
    status:
      - {path: status.desiredNumberScheduled, to: *sum}
      - {path: status.currentNumberScheduled, to: *sum}
      - {path: status.updatedNumberScheduled, to: *sum}
      - {path: status.numberMisscheduled, to: *sum}
      - {path: status.numberReady, to: &reachable "copies.map(c, c.reachable, c.status[?key].orValue(0)).sum()"}
      - {path: status.numberAvailable, to: *reachable}
      - {path: status.numberUnavailable, to: "copies.map(c, c.status[?(c.reachable ? key : 'desiredNumberScheduled')].orValue(0)).sum()"}

  - name: budget-counts
    description: The pods of all members count.
    match: {apiGroups: [policy], kinds: [PodDisruptionBudget]}
    status:
      - {path: status.currentHealthy, to: *reachable}
      - {path: status.desiredHealthy, to: *sum}
      - {path: status.expectedPods, to: *sum}
      - {path: status.disruptionsAllowed, to: *reachable}
      - path: status.disruptedPods
        to: >-
          copies.map(c, c.status[?key].orValue({}).transformList(pod, at, {c.cluster.metadata.name + '/' + pod: at}))
            .flatten().transformMapEntry(_, entry, entry)

  - name: autoscaler-counts
    description: The replicas of all members count.
    match: {apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}
    status:
      - {path: status.currentReplicas, to: *reachable}
      - {path: status.desiredReplicas, to: *sum}

  - name: cronjob-status
    description: It is active where any copy is, and last ran when any copy did.
    match: {apiGroups: [batch], kinds: [CronJob]}
    status:
      - {path: status.active, to: "copies.map(c, c.status[?key].orValue([])).flatten()"}
      - {path: status.lastScheduleTime, to: &latest "copies.filter(c, key in c.status).map(c, c.status[key]).sort().last().orValue(null)"}
      - {path: status.lastSuccessfulTime, to: *latest}

  - name: load-balancer-addresses
    description: It answers at the addresses of all members, host names first.
    match: {apiGroups: ["", networking.k8s.io], kinds: [Service, Ingress]}
    when: object.kind == 'Ingress' || object.?spec.?type.orValue('') == 'LoadBalancer'
    variables:
      - name: all
        expression: copies.map(c, c.status.?loadBalancer.?ingress.orValue([])).flatten()
      - name: addresses
        expression: "variables.all.map(a, {?'hostname': a.?hostname, ?'ip': a.?ip, ?'ipMode': a.?ipMode}).distinct()"
      - name: sorted
        expression: variables.addresses.sortBy(a, a.?hostname.orValue('~') + a.?ip.orValue('') + a.?ipMode.orValue(''))
      # For each of those, the ports that any member gives with it.
      - name: ports
        expression: >-
          variables.sorted.map(a, variables.all
            .filter(b, [b.?hostname, b.?ip, b.?ipMode] == [a.?hostname, a.?ip, a.?ipMode])
            .map(b, b.?ports.orValue([])).flatten().distinct().sortBy(p, p.port))
    status:
      - path: status.loadBalancer.ingress
        to: >-
          variables.sorted.transformList(i, a,
            {?'hostname': a.?hostname, ?'ip': a.?ip, ?'ipMode': a.?ipMode, ?'ports': optional.ofNonZeroValue(variables.ports[i])})

  - name: pod-status
    description: The phase is the worst copy's, and each container is named after its cluster.
    match: {apiGroups: [""], kinds: [Pod]}
    status:
      - path: status.phase
        to: "['Failed', 'Pending', 'Running', 'Succeeded'].filter(phase, phase in variables.phases).first()"
      - path: status.containerStatuses
        to: &containers >-
          copies.map(c, c.status[?key].orValue([]).map(s,
            {'name': c.cluster.metadata.name + '/' + s.name, 'ready': c.reachable && s.?ready.orValue(false), ?'state': s.?state})).flatten()
      - {path: status.initContainerStatuses, to: *containers}

  - name: volume-phase
    description: The phase is the worst copy's.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim, PersistentVolume]}
    status:
      - path: status.phase
        to: "['Lost', 'Failed', 'Pending', 'Available', 'Bound', 'Released'].filter(phase, phase in variables.phases).first()"

  # The hub checks a Job's status strictly: counts never fall, the start never
  # moves, and the end is final. `keep` says so without a rule reading its own output.
  - name: job-status
    description: A Job is complete or suspended when it is in every member, and has failed when it has in one.
    match: {apiGroups: [batch], kinds: [Job]}
    variables:
      - name: met
        expression: copies.conditions(1, ['Failed']).filter(c, c.status == 'True')
      - name: end
        expression: variables.met.filter(c, c.type in ['Failed', 'Complete']).first()
      - name: failed
        expression: variables.met.exists(c, c.type == 'Failed')
      - name: complete
        expression: variables.met.exists(c, c.type == 'Complete')
      # From Kubernetes 1.32 on, the hub wants SuccessCriteriaMet with Complete. 1.30 refuses that without a successPolicy.
      - name: successTypes
        expression: >-
          hubVersion.startsWith('v1.30.') && !object.?spec.?successPolicy.hasValue() ? ['Complete'] : ['SuccessCriteriaMet', 'Complete']
      - name: endTypes
        expression: "variables.failed ? ['FailureTarget', 'Failed'] : variables.successTypes"
      - name: starts
        expression: copies.filter(c, has(c.status.startTime)).map(c, c.status.startTime)
      - name: completions
        expression: copies.filter(c, has(c.status.completionTime)).map(c, c.status.completionTime)
    status:
      - path: status.conditions
        keep: final
        finalTypes: [Complete, Failed]
        to: >-
          variables.end.optMap(end, variables.endTypes.map(type,
            {'type': type, 'status': 'True', ?'reason': end.?reason, 'message': variables.failed ? end.message : 'complete in every cluster'}))
          .orValue(variables.met.filter(c, c.type == 'Suspended').map(c,
            {'type': c.type, 'status': 'True', ?'reason': c.?reason, 'message': 'suspended in every cluster'}))
      - path: status.active
        to: "variables.end.hasValue() ? 0 : copies.map(c, c.status.?active.orValue(0)).sum()"
      - {path: status.ready, to: "null"} # It may never exceed active.
      - {path: status.succeeded, keep: highest, to: *sum}
      - {path: status.failed, keep: highest, to: *sum}
      - path: status.startTime
        keep: first
        to: "size(variables.starts) == size(copies) || variables.failed ? variables.starts.sort().first() : optional.none()"
      - path: status.completionTime
        to: "variables.complete ? variables.completions.sort().last() : optional.none()"
