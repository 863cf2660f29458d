# The Flink Kubernetes Operator's deployments and session jobs.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - {name: job, expression: "observed.?status.?jobStatus.?state.orValue('')"}
  - {name: manager, expression: "observed.?status.?jobManagerDeploymentStatus.orValue('')"}
  - {name: lifecycle, expression: "observed.?status.?lifecycleState.orValue('')"}
  - {name: error, expression: "observed.?status.?error.or(observed.?status.?reconciliationStatus.?error).orValue('')"}
  - {name: toBeSuspended, expression: "observed.?spec.?job.?state.orValue('') == 'suspended'"}
  - {name: isSuspended, expression: "'SUSPENDED' in [variables.lifecycle, variables.job]"}
  # As with a Deployment that is scaled to zero, the spec asks for this state, and the operator has brought it about.
  - {name: suspended, expression: "variables.toBeSuspended && variables.isSuspended"}
  # A session cluster has no job of its own.
  - name: working
    expression: >-
      variables.job in ['RUNNING', 'FINISHED'] || variables.suspended ||
      variables.job == '' && !observed.?spec.?job.hasValue() && variables.manager == 'READY'
  - {name: jobFailed, expression: "variables.job == 'FAILED' && !variables.suspended"}
rules:
  - name: flink-replicas
    description: Without a count of their own, there are as many task managers as it takes to give each parallel task a slot.
    match: &deployment {apiGroups: [flink.apache.org], kinds: [FlinkDeployment]}
    variables:
      - name: setting
        expression: string(object.?spec.?flinkConfiguration[?'taskmanager.numberOfTaskSlots'].orValue('1'))
      - name: slots
        expression: "variables.setting.matches('^[0-9]{1,9}$') ? int(variables.setting) : 0"
      - {name: parallelism, expression: "[int(object.?spec.?job.?parallelism.orValue(1)), 1].max()"}
      - name: needed
        expression: "variables.slots == 0 ? 1 : (variables.parallelism + variables.slots - 1) / variables.slots"
    replicas:
      count: object.?spec.?jobManager.?replicas.orValue(1) + object.?spec.?taskManager.?replicas.orValue(variables.needed)

  - name: flink-pods
    description: The common pod template is merged with those of the job manager and the task managers.
    match: *deployment
    pods:
      - {path: spec.podTemplate.spec}
      - {path: spec.jobManager.podTemplate.spec, count: spec.jobManager.replicas}
      - {path: spec.taskManager.podTemplate.spec, count: spec.taskManager.replicas}

  - name: flink-dependencies
    description: A job manager starts its task managers under this account, and a session job runs in a session cluster.
    match: &flink {apiGroups: [flink.apache.org], kinds: [FlinkDeployment, FlinkSessionJob]}
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: spec.serviceAccount, where: "value != 'default'"}
      - {apiVersion: flink.apache.org/v1beta1, kind: FlinkDeployment, path: spec.deploymentName}

  - name: flink-starting
    description: Its job is not running yet, or is being upgraded, suspended or resumed.
    match: *flink
    when: >-
      !variables.working || stale || variables.lifecycle in ['UPGRADING', 'ROLLING_BACK'] ||
      variables.toBeSuspended != variables.isSuspended ||
      variables.job == 'RUNNING' && variables.manager in ['DEPLOYING', 'DEPLOYED_NOT_READY', 'MISSING']
    healthy: deny
    reason: Progressing

  - name: flink-error
    description: Its operator or its job has met an error, and tries again.
    match: *flink
    when: >-
      variables.manager == 'ERROR' || variables.lifecycle == 'FAILED' || variables.jobFailed || variables.job in ['FAILING', 'RESTARTING'] ||
      !variables.working && variables.error != ''
    healthy: deny
    message: "variables.error == '' ? 'it is not running' : variables.error"

  - name: flink-failed
    description: Its job has failed and is not to be restarted, or its upgrade was rolled back.
    match: *flink
    when: >-
      !stale && (variables.lifecycle == 'ROLLED_BACK' || variables.jobFailed &&
        observed.?spec.?flinkConfiguration[?'kubernetes.operator.job.restart.failed'].orValue('') != 'true')
    healthy: deny
    reason: Failed
    message: "variables.error == '' ? 'it has failed' : variables.error"

  - name: flink-finished
    description: A job that has read all its input would run a second time.
    match: *flink
    when: finished || lastStatus.?jobStatus.?state.orValue('') == 'FINISHED' && lastStatus.?lifecycleState.orValue('') in ['', 'STABLE']
    recreate: deny

  - name: flink-runs-once
    description: "A job that has finished would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *flink
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' && copies.exists(c,
        c.finished || c.status.?jobStatus.?state.orValue('') == 'FINISHED' && c.status.?lifecycleState.orValue('') in ['', 'STABLE'])
    schedule: deny

  - name: flink-status
    description: Each copy is a job of its own, so the hub shows the one that is doing worst.
    match: *flink
    variables:
      - name: worst
        expression: >-
          (copies.filter(c, !c.healthy) + copies.filter(c, c.status.?jobStatus.?state.orValue('') != 'FINISHED') + copies).first()
    status:
      - {path: status.jobStatus, to: &ofWorst "variables.worst.optFlatMap(c, c.current ? c.status[?key] : optional.none()).orValue(null)"}
      - {path: status.lifecycleState, to: *ofWorst}
      - {path: status.jobManagerDeploymentStatus, to: *ofWorst}
      - {path: status.reconciliationStatus, to: *ofWorst}
      - {path: status.clusterInfo, to: *ofWorst}
      - {path: status.taskManager, to: *ofWorst}
      - {path: status.error, to: *ofWorst}
