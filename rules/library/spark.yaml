# The Spark operator's applications.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - {name: state, expression: "observed.?status.?applicationState.?state.orValue('')"}
  - {name: error, expression: "observed.?status.?applicationState.?errorMessage.orValue('it has failed')"}
rules:
  - name: spark-replicas
    description: The driver and the executors that it starts with count, and they work together in one cluster.
    match: &application {apiGroups: [sparkoperator.k8s.io], kinds: [SparkApplication]}
    variables:
      - {name: dynamic, expression: "object.?spec.?dynamicAllocation.orValue({})"}
      - {name: instances, expression: "object.?spec.?executor.?instances"}
      - name: executors
        expression: >-
          variables.dynamic.?enabled.orValue(false)
            ? [variables.instances.orValue(0), variables.dynamic.?initialExecutors.orValue(0), variables.dynamic.?minExecutors.orValue(0)].max()
            : variables.instances.orValue(1)
    replicas: {count: 1 + variables.executors}

  - name: spark-pods
    description: The driver and the executors may each have a pod template.
    match: *application
    pods: [{path: spec.driver.template.spec}, {path: spec.executor.template.spec, count: spec.executor.instances}]

  - name: spark-scheduled-pods
    description: So may those of the applications that a schedule makes.
    match: &scheduled {apiGroups: [sparkoperator.k8s.io], kinds: [ScheduledSparkApplication]}
    pods: [{path: spec.template.driver.template.spec}, {path: spec.template.executor.template.spec, count: spec.template.executor.instances}]

  - name: spark-dependencies
    description: The driver and the executors, for which spec[*] stands, do not start without these.
    match: *application
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: "spec[*].serviceAccount", where: "value != 'default'"}
      - {apiVersion: v1, kind: Secret, path: "spec.imagePullSecrets[*]"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].secrets[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].envSecretKeyRefs[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.sparkConfigMap"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.hadoopConfigMap"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].configMaps[*].name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.volumes[*].persistentVolumeClaim.claimName"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*].projected.sources[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.volumes[*].projected.sources[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].initContainers[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].initContainers[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].initContainers[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].initContainers[*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].sidecars[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].sidecars[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].sidecars[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].sidecars[*].envFrom[*].configMapRef.name"}

  - name: spark-scheduled-dependencies
    description: The same for the applications that a schedule makes.
    match: *scheduled
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.template[*].serviceAccount", where: "value != 'default'"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.imagePullSecrets[*]"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].secrets[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].envSecretKeyRefs[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.sparkConfigMap"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.hadoopConfigMap"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].configMaps[*].name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.template.volumes[*].persistentVolumeClaim.claimName"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.volumes[*].projected.sources[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.volumes[*].projected.sources[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].initContainers[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].initContainers[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].initContainers[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].initContainers[*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].sidecars[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].sidecars[*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].sidecars[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].sidecars[*].envFrom[*].configMapRef.name"}

  - name: spark-starting
    description: Its driver is not running yet, or is to be run again.
    match: *application
    when: variables.state in ['', 'NEW', 'SUBMITTED', 'PENDING_RERUN', 'INVALIDATING', 'RESUMING']
    healthy: deny
    reason: Progressing

  - name: spark-failing
    description: It could not be submitted or its driver has failed, and its restart policy decides what follows.
    match: *application
    when: variables.state in ['SUBMISSION_FAILED', 'FAILING', 'UNKNOWN']
    healthy: deny
    message: variables.error

  - name: spark-failed
    description: It has failed for the last time.
    match: *application
    when: variables.state == 'FAILED'
    healthy: deny
    reason: Failed
    message: variables.error

  - name: spark-suspended
    description: It is suspended, and has not ended.
    match: {apiGroups: [sparkoperator.k8s.io], kinds: [SparkApplication, ScheduledSparkApplication]}
    when: >-
      observed.?spec.?suspend.orValue(false) == true && !(variables.state in ['COMPLETED', 'FAILED']) ||
      variables.state in ['SUSPENDING', 'SUSPENDED']
    healthy: deny
    reason: Paused

  - name: spark-not-scheduled
    description: Its operator has not accepted its schedule yet.
    match: *scheduled
    when: observed.?status.?scheduleState.orValue('') != 'Scheduled'
    healthy: deny
    reason: Progressing

  - name: spark-schedule-invalid
    description: Its schedule cannot be read.
    match: *scheduled
    when: observed.?status.?scheduleState.orValue('') == 'FailedValidation'
    healthy: deny
    reason: Failed
    message: observed.status.?reason.orValue('it is invalid')

  - name: spark-finished
    description: An application that has ended, or went while nobody looked, would run a second time.
    match: *application
    when: >-
      object.?spec.?restartPolicy.?type.orValue('') != 'Always' &&
      (finished || !deletionSeen || lastStatus.?applicationState.?state.orValue('') in ['COMPLETED', 'FAILED'])
    recreate: deny

  - name: spark-runs-once
    description: "An application that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *application
    when: >-
      object.?spec.?restartPolicy.?type.orValue('') != 'Always' &&
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        s.?applicationState.?state.orValue('') in ['COMPLETED', 'FAILED']))
    schedule: deny

  - name: spark-status
    description: An application is as far as the copy that is doing worst, and ends when the last copy does.
    match: *application
    variables:
      - name: worstFirst
        expression: >-
          ['FAILED', 'SUBMISSION_FAILED', 'FAILING', 'UNKNOWN', 'SUSPENDED', 'SUSPENDING', '', 'INVALIDATING', 'PENDING_RERUN',
           'RESUMING', 'SUBMITTED', 'RUNNING', 'SUCCEEDING', 'COMPLETED']
      - name: worst
        expression: copies.sortBy(c, variables.worstFirst.indexOf(c.status.?applicationState.?state.orValue(''))).first()
    status:
      - {path: status.applicationState, to: &ofWorst "variables.worst.optFlatMap(c, c.applied ? c.status[?key] : optional.none()).orValue(null)"}
      - {path: status.sparkApplicationId, to: *ofWorst}
      - {path: status.executorState, to: *ofWorst}
      - {path: status.executionAttempts, to: *ofWorst}
      - path: status.driverInfo # The CRD requires it.
        to: "variables.worst.optFlatMap(c, optional.ofNonZeroValue(c.status[?key].orValue({}))).orValue({'podName': ''})"
      - {path: status.lastSubmissionAttemptTime, to: &latest "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().last().orValue(null)"}
      - path: status.terminationTime
        to: "copies.all(c, type(c.status[?key].orValue(null)) == string) ? copies.map(c, c.status[key]).sort().last().orValue(null) : null"

  - name: spark-scheduled-status
    description: It last ran when any copy did, and runs next when any copy does.
    match: *scheduled
    status:
      - path: status.scheduleState
        to: "['FailedValidation', '', 'Validating', 'Scheduled'].filter(s, copies.exists(c, c.status[?key].orValue('') == s)).first()"
      - {path: status.lastRun, to: *latest}
      - {path: status.nextRun, to: "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().first().orValue(null)"}
