# In a namespace with the label example.com/max-replicas, no manifest asks for more than that in any one cluster.
# `set` comes after the overrides, so it has the last word. For a cap on the sum, or on a count that is left to the member, send a ResourceQuota.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: capped
    expression: namespaceObject != null && 'example.com/max-replicas' in namespaceObject.metadata.labels
  # A label that is no number fails the rule, which holds the namespace's changes back.
  - name: cap
    expression: int(namespaceObject.metadata.labels['example.com/max-replicas'])
rules:
  - name: cap-replicas
    description: The namespace has a cap on the replicas of a workload.
    match: {apiGroups: ["", apps], kinds: [Deployment, StatefulSet, ReplicaSet, ReplicationController]}
    when: variables.capped
    set:
      - {path: spec.replicas, where: &above "value != null && value > variables.cap", to: variables.cap}

  - name: cap-autoscalers
    description: A member's autoscaler would raise the count past the cap.
    match: {apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}
    when: variables.capped
    set:
      - {path: spec.minReplicas, where: *above, to: variables.cap}
      - {path: spec.maxReplicas, where: *above, to: variables.cap}

  - name: cap-jobs
    description: A Job's parallelism is its count.
    match: {apiGroups: [batch], kinds: [Job]}
    when: variables.capped
    set:
      - {path: spec.parallelism, where: *above, to: variables.cap}

  - name: cap-cronjobs
    description: So is that of a CronJob's Jobs.
    match: {apiGroups: [batch], kinds: [CronJob]}
    when: variables.capped
    set:
      - {path: spec.jobTemplate.spec.parallelism, where: *above, to: variables.cap}
