# Whether a copy is working. `observed` is the member's object.
#
# A copy is healthy unless a rule denies it, and `tenure status` names that rule.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: healthy-by-default
    description: Most kinds have no status, and work as soon as they are there.
    healthy: allow

  # These three are Kubernetes' conventions, so most custom resources need no rule.
  - name: generation-not-observed
    description: Its controller has not seen the last change yet.
    when: >-
      ([observed.?status.orValue({})] + observed.?status.?conditions.orValue([]).filter(c, c.?type.orValue('') in ['Ready', 'Available']))
        .exists(s, s.?observedGeneration.optMap(g, type(g) == int && g < observed.metadata.generation).orValue(false))
    healthy: deny

  - name: condition-not-ready
    description: Its controller does not report it as ready.
    when: >-
      observed.kind != 'Pod' && observed.?status.?conditions.orValue([]).exists(c,
        c.?type.orValue('') in ['Ready', 'Available', 'Established'] && c.?status.orValue('') != 'True')
    healthy: deny

  - name: condition-abnormal
    description: Its controller says that it has failed, is stuck or is still reconciling.
    when: >-
      observed.?status.?conditions.orValue([]).exists(c,
        c.?type.orValue('') in ['Failed', 'Stalled', 'Degraded', 'Reconciling'] && c.?status.orValue('') == 'True')
    healthy: deny

  - name: workload-not-started
    description: Its controller has not seen it yet.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet]}
    when: "!observed.?status.?observedGeneration.hasValue()"
    healthy: deny

  - name: replicas-unavailable
    description: Fewer pods are available than it asks for.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, ReplicaSet]}
    when: observed.?status.?availableReplicas.orValue(0) < observed.?spec.?replicas.orValue(1)
    healthy: deny

  - name: deployment-rolling-out
    description: Pods of an earlier revision are left, and may be the only ones that work.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: observed.?status.?updatedReplicas.orValue(0) < observed.?status.?replicas.orValue(0)
    healthy: deny

  - name: statefulset-rolling-out
    description: Pods that its strategy would update are still of an earlier revision.
    match: {apiGroups: [apps], kinds: [StatefulSet]}
    when: >-
      observed.?spec.?updateStrategy.?type.orValue('') != 'OnDelete' &&
      observed.?status.?updatedReplicas.orValue(0) <
        observed.?spec.?replicas.orValue(1) - observed.?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)
    healthy: deny

  - name: daemonset-rolling-out
    description: Some node does not have a pod that is up to date and available.
    match: {apiGroups: [apps], kinds: [DaemonSet]}
    when: >-
      ['updatedNumberScheduled', 'numberAvailable'].exists(count,
        observed.?status[?count].orValue(0) < observed.?status.?desiredNumberScheduled.orValue(0))
    healthy: deny

  - name: pod-not-ready
    description: It is not ready, and has not succeeded either.
    match: {apiGroups: [""], kinds: [Pod]}
    when: >-
      observed.?status.?phase.orValue('') != 'Succeeded' &&
      !observed.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    healthy: deny

  - name: no-address
    description: No load balancer has given it an address.
    match: {apiGroups: ["", networking.k8s.io], kinds: [Service, Ingress]}
    when: >-
      (observed.kind == 'Ingress' || observed.?spec.?type.orValue('') == 'LoadBalancer') &&
      observed.?status.?loadBalancer.?ingress.orValue([]) == []
    healthy: deny

  - name: claim-not-bound
    description: It has no volume.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim]}
    when: observed.?status.?phase.orValue('') != 'Bound'
    healthy: deny

  - name: budget-not-met
    description: Fewer pods are healthy than the budget demands.
    match: {apiGroups: [policy], kinds: [PodDisruptionBudget]}
    when: observed.?status.?currentHealthy.orValue(0) < observed.?status.?desiredHealthy.orValue(0)
    healthy: deny
