# KubeRay's clusters, jobs and services.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: conditions
    expression: "[observed.?status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, type(c) == map && has(c.type))"
  - name: met
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True')
  - {name: holds, expression: "variables.met.map(c, c.type)"}
  - {name: status, expression: "observed.?status.orValue({})"}
  - {name: state, expression: "variables.status.?state.orValue('')"}
  - {name: deployment, expression: "variables.status.?jobDeploymentStatus.orValue('')"}
  - {name: job, expression: "variables.status.?jobStatus.orValue('')"}
  # KubeRay has conditions from 1.3 on, and only the state before that.
  - name: provisioned
    expression: "variables.conditions == [] ? variables.state == 'ready' : ['HeadPodReady', 'RayClusterProvisioned'].all(t, t in variables.holds)"
  - name: workersMissing
    expression: >-
      variables.status.?readyWorkerReplicas.or(variables.status.?availableWorkerReplicas).orValue(0) <
        variables.status.?desiredWorkerReplicas.orValue(0)
  - name: worst
    expression: (copies.filter(c, !c.healthy) + copies.filter(c, !has(c.status.endTime)) + copies).first()
rules:
  - name: ray-replicas
    description: The head and the hosts of all worker groups count, and they work together in one cluster.
    match: {apiGroups: [ray.io], kinds: [RayCluster, RayJob, RayService]}
    variables:
      - name: spec
        expression: object.?spec.?rayClusterSpec.or(object.?spec.?rayClusterConfig).or(object.?spec).orValue({})
      - name: groups
        expression: variables.spec.?workerGroupSpecs.orValue([]).filter(g, !g.?suspend.orValue(false))
      # KubeRay keeps a group's replicas within its bounds.
      - name: workers
        expression: >-
          variables.groups.map(g, g.?numOfHosts.orValue(1) *
            [g.?minReplicas.orValue(0), [g.?replicas.orValue(0), g.?maxReplicas.orValue(2147483647)].min()].max())
    when: has(variables.spec.headGroupSpec) # A job may run in a Ray cluster that is there already.
    replicas: {count: 1 + variables.workers.sum()}

  - name: ray-cluster-pods
    description: A Ray cluster has a head and groups of workers.
    match: &cluster {apiGroups: [ray.io], kinds: [RayCluster]}
    pods:
      - {path: spec.headGroupSpec.template.spec}
      - {path: "spec.workerGroupSpecs[*].template.spec", count: "spec.workerGroupSpecs[*].replicas"}

  - name: ray-job-pods
    description: A job has a Ray cluster of its own, and a pod that submits it.
    match: &job {apiGroups: [ray.io], kinds: [RayJob]}
    pods:
      - {path: spec.rayClusterSpec.headGroupSpec.template.spec}
      - {path: "spec.rayClusterSpec.workerGroupSpecs[*].template.spec", count: "spec.rayClusterSpec.workerGroupSpecs[*].replicas"}
      - {path: spec.submitterPodTemplate.spec}

  - name: ray-service-pods
    description: A service has a Ray cluster of its own.
    match: &service {apiGroups: [ray.io], kinds: [RayService]}
    pods:
      - {path: spec.rayClusterConfig.headGroupSpec.template.spec}
      - {path: "spec.rayClusterConfig.workerGroupSpecs[*].template.spec", count: "spec.rayClusterConfig.workerGroupSpecs[*].replicas"}

  - name: ray-redis-credentials
    description: A head that keeps its state in Redis signs in with these.
    match: {apiGroups: [ray.io], kinds: [RayCluster, RayJob, RayService]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.gcsFaultToleranceOptions[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].gcsFaultToleranceOptions[*].valueFrom.secretKeyRef.name"}

  - name: ray-cluster-settings
    description: A Ray cluster may name its token, and its autoscaler may take settings from these.
    match: {apiGroups: [ray.io], kinds: [RayCluster, RayJob, RayService]}
    depends:
      - {apiVersion: v1, kind: Secret, path: spec.authOptions.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec[*].authOptions.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.autoscalerOptions.env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.autoscalerOptions.envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.autoscalerOptions.env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.autoscalerOptions.envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].autoscalerOptions.env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].autoscalerOptions.envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].autoscalerOptions.env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].autoscalerOptions.envFrom[*].configMapRef.name"}

  - name: ray-autoscaled-workers
    description: Ray's autoscaler writes how many workers each group has, and which are to go.
    match: *cluster
    when: object.?spec.?enableInTreeAutoscaling.orValue(false) == true
    retain: ["spec.workerGroupSpecs[groupName=*].replicas", "spec.workerGroupSpecs[groupName=*].scaleStrategy"]

  - name: ray-generation-ignored
    description: KubeRay writes no status when only the generation has changed, so observedGeneration may stay behind for ever.
    match: {apiGroups: [ray.io], kinds: [RayCluster, RayService]}
    when: observed.kind == 'RayCluster' || variables.conditions == [] # A RayService's conditions name the generation, and so do change.
    stale: deny

  - name: ray-cluster-starting
    description: Its head or some of its workers are not ready.
    match: *cluster
    when: "!variables.provisioned || variables.workersMissing"
    healthy: deny
    reason: Progressing

  - name: ray-cluster-failing
    description: Its pods cannot be created or have failed, and KubeRay tries again.
    match: *cluster
    when: variables.state in ['failed', 'unhealthy'] || variables.holds.exists(t, t in ['ReplicaFailure', 'RayClusterReplicaFailure'])
    healthy: deny
    message: >-
      variables.met.filter(c, c.type in ['ReplicaFailure', 'RayClusterReplicaFailure']).first().?message
        .or(variables.status.?reason).orValue('it has failed')

  - name: ray-suspended
    description: It is suspended, and has no pods.
    match: {apiGroups: [ray.io], kinds: [RayCluster, RayJob]}
    when: >-
      observed.?spec.?suspend.orValue(false) == true && !(variables.deployment in ['Complete', 'Failed']) ||
      variables.state == 'suspended' || variables.deployment in ['Suspending', 'Suspended']
    healthy: deny
    reason: Paused

  - name: ray-job-starting
    description: It has not been submitted yet, or is being retried.
    match: *job
    when: variables.deployment in ['', 'Initializing', 'Waiting', 'Scheduling', 'Retrying']
    healthy: deny
    reason: Progressing

  - name: ray-job-failed
    description: It has failed for the last time, or its spec is invalid.
    match: *job
    when: variables.deployment in ['Failed', 'ValidationFailed'] || variables.deployment == 'Complete' && variables.job == 'FAILED'
    healthy: deny
    reason: Failed
    message: variables.status.?message.or(variables.status.?reason).orValue('it has failed')

  - name: ray-job-finished
    description: A job that has ended, or went while nobody looked, would run a second time.
    match: *job
    when: >-
      finished || !deletionSeen || lastStatus.?jobDeploymentStatus.orValue('') in ['Complete', 'Failed']
    recreate: deny

  - name: ray-job-runs-once
    description: "A job that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *job
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        s.?jobDeploymentStatus.orValue('') in ['Complete', 'Failed']))
    schedule: deny

  - name: ray-service-starting
    description: It has no endpoints yet, or its new Ray cluster has not taken over.
    match: *service
    when: >-
      variables.conditions == [] ? variables.status.?serviceStatus.orValue('') != 'Running'
        : !('Ready' in variables.holds) || 'UpgradeInProgress' in variables.holds
    healthy: deny
    reason: Progressing

  - name: ray-service-failing
    description: One of its applications could not be deployed, or is unhealthy.
    match: *service
    when: >-
      ['activeServiceStatus', 'pendingServiceStatus'].map(s, variables.status[?s].?applicationStatuses.orValue({})).exists(apps,
        type(apps) == map && apps.exists(name, apps[name].?status.orValue('') in ['DEPLOY_FAILED', 'UNHEALTHY']))
    healthy: deny

  - name: ray-service-invalid
    description: Its spec is invalid, or it did not start in the time that it allows.
    match: *service
    when: "!stale && variables.conditions.exists(c, c.?reason.orValue('') in ['ValidationFailed', 'InitializingTimeout'])"
    healthy: deny
    reason: Failed
    message: variables.conditions.filter(c, c.type in ['Ready']).first().?message.orValue('it is not ready')

  - name: ray-cluster-status
    description: The workers of all members count, and the state is the worst copy's.
    match: *cluster
    status:
      - {path: status.state, to: &ofWorst "variables.worst.optFlatMap(c, c.applied && c.reachable ? c.status[?key] : optional.none()).orValue(null)"}
      - {path: status.reason, to: *ofWorst}
      - {path: status.desiredWorkerReplicas, to: &sum "copies.map(c, c.status[?key].orValue(0)).sum()"}
      - {path: status.minWorkerReplicas, to: *sum}
      - {path: status.availableWorkerReplicas, to: &reachable "copies.map(c, c.reachable, c.status[?key].orValue(0)).sum()"}
      - {path: status.readyWorkerReplicas, to: *reachable}
      - path: status.conditions
        to: copies.conditions(object.metadata.generation, ['ReplicaFailure', 'RayClusterSuspending', 'RayClusterSuspended', 'Reconciling'])

  - name: ray-job-status
    description: A job is as far as the copy that is doing worst, and ends when the last copy does.
    match: *job
    status:
      - {path: status.jobDeploymentStatus, to: *ofWorst}
      - {path: status.jobStatus, to: *ofWorst}
      - {path: status.reason, to: *ofWorst}
      - {path: status.message, to: *ofWorst}
      - {path: status.startTime, to: "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().first().orValue(null)"}
      - path: status.endTime
        to: "copies.all(c, type(c.status[?key].orValue(null)) == string) ? copies.map(c, c.status[key]).sort().last().orValue(null) : null"

  - name: ray-service-status
    description: The endpoints of all members count, and an upgrade in one member shows on the hub.
    match: *service
    status:
      - {path: status.serviceStatus, to: *ofWorst}
      - {path: status.numServeEndpoints, to: *reachable}
      - {path: status.conditions, to: "copies.conditions(object.metadata.generation, ['UpgradeInProgress', 'RollbackInProgress', 'Reconciling'])"}
