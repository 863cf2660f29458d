# Whether a copy is working. `observed` is the member's object.
#
# A copy is healthy unless a rule denies it, and `tenure status` names that rule. The reason says
# whether it is Progressing, Paused on purpose, or has Failed for good. With none, it has failed and may recover.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: healthy-by-default
    description: Most kinds have no status, and work as soon as they are there.
    healthy: allow

  - name: workload-not-started
    description: Its controller has not seen it yet.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet]}
    when: "!observed.?status.?observedGeneration.hasValue()"
    healthy: deny
    reason: Progressing

  - name: replicas-unavailable
    description: Fewer pods are available than it asks for.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, ReplicaSet]}
    when: observed.?status.?availableReplicas.orValue(0) < observed.?spec.?replicas.orValue(1)
    healthy: deny
    reason: Progressing

  - name: deployment-rolling-out
    description: Pods of an earlier revision are left, and may be the only ones that work.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: observed.?status.?updatedReplicas.orValue(0) < observed.?status.?replicas.orValue(0)
    healthy: deny
    reason: Progressing

  - name: deployment-paused
    description: Its rollout has been paused before it was done.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: >-
      observed.?spec.?paused.orValue(false) &&
      observed.?status.?updatedReplicas.orValue(0) < [observed.?status.?replicas.orValue(0), observed.?spec.?replicas.orValue(1)].max()
    healthy: deny
    reason: Paused

  - name: deployment-stuck
    description: Its rollout has made no progress within its deadline.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: observed.?status.?conditions.orValue([]).exists(c, c.type == 'Progressing' && c.?reason.orValue('') == 'ProgressDeadlineExceeded')
    healthy: deny
    reason: Failed

  - name: pods-refused
    description: The member refuses its pods, as over a quota.
    match: {apiGroups: [apps], kinds: [Deployment, ReplicaSet]}
    when: >-
      observed.?status.?availableReplicas.orValue(0) < observed.?spec.?replicas.orValue(1) &&
      observed.?status.?conditions.orValue([]).exists(c, c.type == 'ReplicaFailure' && c.status == 'True')
    healthy: deny

  - name: statefulset-rolling-out
    description: Pods that its strategy would update are still of an earlier revision.
    match: {apiGroups: [apps], kinds: [StatefulSet]}
    when: >-
      observed.?spec.?updateStrategy.?type.orValue('') != 'OnDelete' &&
      observed.?status.?updatedReplicas.orValue(0) <
        observed.?spec.?replicas.orValue(1) - observed.?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)
    healthy: deny
    reason: Progressing

  - name: daemonset-rolling-out
    description: Some node does not have a pod that is available and, if its strategy updates pods, up to date.
    match: {apiGroups: [apps], kinds: [DaemonSet]}
    variables:
      - name: counts
        expression: "observed.?spec.?updateStrategy.?type.orValue('') == 'OnDelete' ? ['numberAvailable'] : ['numberAvailable', 'updatedNumberScheduled']"
    when: >-
      variables.counts.exists(count, observed.?status[?count].orValue(0) < observed.?status.?desiredNumberScheduled.orValue(0))
    healthy: deny
    reason: Progressing

  - name: job-failed
    description: It has failed, and is not tried again.
    match: {apiGroups: [batch], kinds: [Job]}
    when: observed.?status.?conditions.orValue([]).exists(c, c.type == 'Failed' && c.status == 'True')
    healthy: deny
    reason: Failed

  - name: pod-failed
    description: It has failed, and is not restarted.
    match: {apiGroups: [""], kinds: [Pod]}
    when: observed.?status.?phase.orValue('') == 'Failed'
    healthy: deny
    reason: Failed

  - name: pod-not-ready
    description: It is not ready, and has not succeeded either.
    match: {apiGroups: [""], kinds: [Pod]}
    when: >-
      observed.?status.?phase.orValue('') != 'Succeeded' &&
      !observed.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    healthy: deny
    reason: Progressing

  - name: no-address
    description: No load balancer has given it an address.
    match: {apiGroups: ["", networking.k8s.io], kinds: [Service, Ingress]}
    when: >-
      (observed.kind == 'Ingress' || observed.?spec.?type.orValue('') == 'LoadBalancer') &&
      observed.?status.?loadBalancer.?ingress.orValue([]) == []
    healthy: deny
    reason: Progressing

  - name: claim-not-bound
    description: It has no volume.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim]}
    when: observed.?status.?phase.orValue('') != 'Bound'
    healthy: deny
    reason: Progressing

  # Kubernetes names the provisioner on a claim as soon as it wants a volume for it.
  - name: claim-waits-for-a-pod
    description: Nobody has been asked for its volume, as its class waits for the first pod that mounts it.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim]}
    when: >-
      observed.?status.?phase.orValue('') == 'Pending' && observed.?spec.?storageClassName.orValue('') != '' &&
      !observed.metadata.annotations.exists(key, key.endsWith('kubernetes.io/storage-provisioner'))
    healthy: deny
    reason: Paused

  - name: claim-lost
    description: Its volume is gone.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim]}
    when: observed.?status.?phase.orValue('') == 'Lost'
    healthy: deny
    reason: Failed

  - name: autoscaler-not-started
    description: Its controller has not seen it yet.
    match: {apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}
    when: >-
      observed.?status.?conditions.orValue([]) == [] &&
      !('autoscaling.alpha.kubernetes.io/conditions' in observed.metadata.annotations)
    healthy: deny
    reason: Progressing

  - name: autoscaler-cannot-scale
    description: It gets no metrics, or cannot reach what it scales.
    match: {apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}
    variables:
      - name: troubles
        expression: >-
          observed.?status.?conditions.orValue([]).filter(c,
            c.type in ['AbleToScale', 'ScalingActive'] && c.status == 'False' && c.?reason.orValue('') != 'ScalingDisabled')
      # autoscaling/v1 has the conditions only as text.
      - name: asText
        expression: observed.metadata.annotations[?'autoscaling.alpha.kubernetes.io/conditions'].orValue('')
    when: >-
      variables.troubles != [] || variables.asText.matches('"status":"False"[^}]*"reason":"(Failed|Invalid|Ambiguous)')
    healthy: deny
    message: variables.troubles.map(c, c.?message.orValue('')).join('; ')

  - name: budget-not-met
    description: Fewer pods are healthy than the budget demands.
    match: {apiGroups: [policy], kinds: [PodDisruptionBudget]}
    when: observed.?status.?currentHealthy.orValue(0) < observed.?status.?desiredHealthy.orValue(0)
    healthy: deny
    reason: Progressing
