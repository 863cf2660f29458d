# Argo Rollouts, Argo Workflows, Argo Events and Argo CD's ApplicationSets.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: conditions
    expression: "[observed.?status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, type(c) == map && has(c.type))"
  - name: met
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True')
  - {name: status, expression: "observed.?status.orValue({})"}
  - {name: phase, expression: "variables.status.?phase.orValue('')"}
  - name: fatal
    expression: variables.conditions.filter(c, c.type == 'InvalidSpec' || c.?reason.orValue('') == 'RolloutAborted')
  - name: timedOut
    expression: variables.conditions.filter(c, c.?reason.orValue('') == 'ProgressDeadlineExceeded')
  - name: degraded
    expression: variables.phase == 'Degraded' || variables.fatal != [] || variables.timedOut != []
  # Before 1.0 a Rollout has no phase, and these tell whether it is done.
  - name: allUpdated
    expression: >-
      ['updatedReplicas', 'availableReplicas'].all(count, variables.status[?count].orValue(0) >= observed.?spec.?replicas.orValue(1))
  - name: promoted
    expression: >-
      [variables.status.?stableRS, variables.status.?blueGreen.?activeSelector]
        .all(hash, !hash.hasValue() || hash == variables.status.?currentPodHash)
  - name: oldPodsLeft
    expression: >-
      observed.?spec.?strategy.?canary.hasValue() && !observed.?spec.?strategy.?canary.?trafficRouting.hasValue() &&
      variables.status.?replicas.orValue(0) != variables.status.?updatedReplicas.orValue(0)
  - name: wanted
    expression: object.?spec.?replicas.orValue(1)
  - name: desired
    expression: copies.map(c, c.desired).sum()
  # Shares fall short of the total for as long as no copy is current.
  - name: divided
    expression: variables.desired == variables.wanted || variables.desired < variables.wanted && !copies.exists(c, c.current)
rules:
  - name: argo-rollout-replicas
    description: An Argo Rollout keeps its count and its pod spec where a Deployment does.
    match: &rollout {apiGroups: [argoproj.io], kinds: [Rollout]}
    replicas: {path: spec.replicas, podSpec: spec.template.spec, ready: status.readyReplicas}

  - name: argo-rollout-dependencies
    description: A Rollout is invalid without the Services and the analysis templates that it names.
    match: *rollout
    depends:
      - {apiVersion: v1, kind: Service, path: spec.strategy.canary.stableService}
      - {apiVersion: v1, kind: Service, path: spec.strategy.canary.canaryService}
      - {apiVersion: v1, kind: Service, path: spec.strategy.blueGreen.activeService}
      - {apiVersion: v1, kind: Service, path: spec.strategy.blueGreen.previewService}
      - &analysis
        apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        path: spec.strategy[*][*].templates[*]
        where: has(value.templateName) && value.?clusterScope.orValue(false) != true
        name: value.templateName
      - {<<: *analysis, path: "spec.strategy.canary.steps[*].analysis.templates[*]"}
      - {apiVersion: apps/v1, kind: Deployment, path: spec.workloadRef, where: "has(value.name) && value.?kind.orValue('') == 'Deployment'", name: value.name}

  - name: argo-rollout-stale
    description: Its controller has not seen it yet, or not the last change of the workload that it takes its pods from.
    match: *rollout
    variables:
      - name: workloadGeneration
        expression: observed.metadata.annotations[?'rollout.argoproj.io/workload-generation']
    when: >-
      !has(variables.status.observedGeneration) ||
      variables.workloadGeneration.optMap(g, g != variables.status.?workloadObservedGeneration.orValue(g)).orValue(false)
    stale: allow

  - name: argo-rollout-progressing
    description: It has not brought all its pods to the latest revision yet.
    match: *rollout
    when: >-
      stale || (variables.phase == '' ? !variables.allUpdated || !variables.promoted || variables.oldPodsLeft : variables.phase == 'Progressing')
    healthy: deny
    reason: Progressing
    message: variables.status.?message.orValue('it is being rolled out')

  - name: argo-rollout-paused
    description: It is paused, by hand or at one of its steps.
    match: *rollout
    when: >-
      !stale && !variables.degraded &&
      (variables.phase == 'Paused' || observed.?spec.?paused.orValue(false) == true || variables.status.?pauseConditions.orValue([]) != [])
    healthy: deny
    reason: Paused
    message: variables.status.?message.orValue('it is paused')

  - name: argo-rollout-degraded
    description: It has made no progress for too long, though its pods may still start.
    match: *rollout
    when: "!stale && variables.degraded"
    healthy: deny
    message: variables.status.?message.or(variables.timedOut.first().?message).orValue('it is degraded')

  - name: argo-rollout-failed
    description: It was aborted, or its spec is invalid.
    match: *rollout
    when: "!stale && (variables.fatal != [] || variables.status.?abort.orValue(false) == true)"
    healthy: deny
    reason: Failed
    message: variables.status.?message.or(variables.fatal.first().?message).orValue('it was aborted')

  # Tools compare the counts with the template's spec.replicas, so only shares are added up.
  - name: argo-rollout-status
    description: A Rollout is in its worst copy's phase, and is observed only while every copy is.
    match: *rollout
    variables:
      - name: upToDate
        expression: copies.filter(c, c.current && c.status.?observedGeneration.orValue('') == string(c.generation))
      - {name: everywhere, expression: "size(copies) > 0 && size(variables.upToDate) == size(copies)"}
      - name: phases
        expression: "variables.upToDate.map(c, c.status.?phase.orValue('Progressing')) + (variables.everywhere ? [] : ['Progressing'])"
      - name: worstPhase
        expression: "['Degraded', 'Progressing', 'Paused', 'Healthy'].filter(p, p in variables.phases).first().orValue('Progressing')"
      - name: worst
        expression: variables.upToDate.filter(c, c.status.?phase.orValue('') == variables.worstPhase).first()
      # The CRD requires a lastUpdateTime, also in a condition that no copy has reported for this generation.
      - name: lastUpdate
        expression: >-
          copies.map(c, c.status.?conditions.orValue([])).flatten().map(c, has(c.lastUpdateTime), c.lastUpdateTime)
            .filter(t, type(t) == string).sort().last().orValue('1970-01-01T00:00:00Z')
    status:
      - {path: status.observedGeneration, to: "string(object.metadata.generation - (variables.everywhere ? 0 : 1))"}
      - {path: status.phase, to: variables.worstPhase}
      - path: status.message
        to: "variables.worst.optFlatMap(c, c.status.?message.optMap(m, dyn(c.cluster.metadata.name + ': ' + m))).orValue(null)"
      - {path: status.currentStepIndex, to: &ofWorst "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"}
      - {path: status.currentPodHash, to: *ofWorst}
      - {path: status.stableRS, to: *ofWorst}
      - {path: status.selector, to: &agreed "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"}
      - path: status.replicas
        to: &total >-
          variables.divided ? copies.map(c, c.status[?key].orValue(0)).sum()
            : copies.map(c, [variables.wanted - c.desired + c.status[?key].orValue(0), 0].max()).sort().last().orValue(0)
      - {path: status.HPAReplicas, to: *total}
      - path: status.readyReplicas
        to: &least >-
          variables.divided ? copies.map(c, c.reachable, [c.status[?key].orValue(0), c.desired].min()).sum()
            : copies.map(c, c.reachable ? [variables.wanted - c.desired + c.status[?key].orValue(0), 0].max() : 0).sort().first().orValue(0)
      - {path: status.availableReplicas, to: *least}
      - {path: status.updatedReplicas, to: *least}
      - path: status.conditions
        to: >-
          copies.conditions(object.metadata.generation, ['InvalidSpec', 'Paused', 'ReplicaFailure', 'Reconciling']).map(c, {
            'type': c.type, 'status': c.status, 'reason': c.?reason.orValue('Unknown'), 'message': c.?message.orValue(''),
            ?'lastTransitionTime': c.?lastTransitionTime, 'lastUpdateTime': c.?lastUpdateTime.orValue(variables.lastUpdate)})

  - name: argo-experiment-pods
    description: An Experiment runs a ReplicaSet for each of its templates.
    match: {apiGroups: [argoproj.io], kinds: [Experiment]}
    pods: [{path: "spec.templates[*].template.spec", count: "spec.templates[*].replicas"}]

  - name: argo-analysis-pods
    description: A metric may be measured by a Job.
    match: {apiGroups: [argoproj.io], kinds: [AnalysisRun, AnalysisTemplate]}
    pods: [{path: "spec.metrics[*].provider.job.spec.template.spec"}]

  - name: argo-analysis-secrets
    description: An analysis reads its secret arguments when it runs.
    match: {apiGroups: [argoproj.io], kinds: [AnalysisRun, AnalysisTemplate]}
    depends: [{apiVersion: v1, kind: Secret, path: "spec.args[*].valueFrom.secretKeyRef.name"}]

  - name: argo-analysis-running
    description: It has no result yet.
    match: &analyses {apiGroups: [argoproj.io], kinds: [AnalysisRun, Experiment]}
    when: variables.phase in ['', 'Pending', 'Running']
    healthy: deny
    reason: Progressing

  - name: argo-analysis-inconclusive
    description: Its result is for a person to judge.
    match: *analyses
    when: variables.phase == 'Inconclusive'
    healthy: deny
    reason: Paused
    message: variables.status.?message.orValue('it is inconclusive')

  - name: argo-run-failed
    description: It has ended in a failure or an error.
    match: &runs {apiGroups: [argoproj.io], kinds: [AnalysisRun, Experiment, Workflow]}
    when: variables.phase in ['Failed', 'Error']
    healthy: deny
    reason: Failed
    message: variables.status.?message.orValue('it has failed')

  - name: argo-run-finished
    description: A run that has ended, or went while nobody looked, would run a second time.
    match: *runs
    when: >-
      finished || !deletionSeen || lastStatus.?phase.orValue('') in ['Succeeded', 'Successful', 'Inconclusive', 'Failed', 'Error']
    recreate: deny

  - name: argo-run-runs-once
    description: "A run that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *runs
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        s.?phase.orValue('') in ['Succeeded', 'Successful', 'Inconclusive', 'Failed', 'Error']))
    schedule: deny

  - name: argo-run-phase
    description: The phase is the worst copy's, on a hub whose CRD has the status subresource.
    match: *runs
    status:
      - path: status.phase
        to: >-
          ['Error', 'Failed', 'Inconclusive', 'Pending', 'Running', 'Successful', 'Succeeded']
            .filter(p, copies.exists(c, c.status.?phase.orValue('Pending') == p)).first().orValue('Pending')

  - name: argo-workflow-replicas
    description: Each cluster would run every step, whatever its share of the parallelism.
    match: &workflow {apiGroups: [argoproj.io], kinds: [Workflow]}
    replicas: {path: spec.parallelism, divisible: false}

  - name: argo-workflow-pods
    description: A workflow's spec has the account, volumes and pull secrets of its pods, where a pod spec does.
    match: {apiGroups: [argoproj.io], kinds: [Workflow, WorkflowTemplate]}
    pods: [{path: spec}]

  - name: argo-cron-pods
    description: So does the spec from which a CronWorkflow makes its workflows.
    match: &cron {apiGroups: [argoproj.io], kinds: [CronWorkflow]}
    pods: [{path: spec.workflowSpec}]

  - name: argo-workflow-dependencies
    description: Its steps do not start without these.
    match: {apiGroups: [argoproj.io], kinds: [Workflow, WorkflowTemplate]}
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.executor.serviceAccountName", where: "value != 'default'"}
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.templates[*].serviceAccountName", where: "value != 'default'"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.templates[*][*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.templates[*][*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.templates[*].volumes[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.arguments.parameters[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.artifactRepositoryRef.configMap"}
      - {apiVersion: v1, kind: Secret, path: "spec.templates[*][*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.templates[*][*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.templates[*].volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.templates[*].volumes[*].persistentVolumeClaim.claimName"}
      - &template
        apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        path: spec.workflowTemplateRef
        where: has(value.name) && value.?clusterScope.orValue(false) != true
        name: value.name
      - {<<: *template, path: "spec.templates[*].steps[*][*].templateRef"}
      - {<<: *template, path: "spec.templates[*].dag.tasks[*].templateRef"}

  - name: argo-cron-dependencies
    description: The same for the workflows that a CronWorkflow makes.
    match: *cron
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.workflowSpec.executor.serviceAccountName", where: "value != 'default'"}
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.workflowSpec.templates[*].serviceAccountName", where: "value != 'default'"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.workflowSpec.templates[*][*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.workflowSpec.templates[*][*].envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.workflowSpec.templates[*].volumes[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.workflowSpec.arguments.parameters[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.workflowSpec.artifactRepositoryRef.configMap"}
      - {apiVersion: v1, kind: Secret, path: "spec.workflowSpec.templates[*][*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.workflowSpec.templates[*][*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.workflowSpec.templates[*].volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.workflowSpec.templates[*].volumes[*].persistentVolumeClaim.claimName"}
      - {<<: *template, path: spec.workflowSpec.workflowTemplateRef}
      - {<<: *template, path: "spec.workflowSpec.templates[*].steps[*][*].templateRef"}
      - {<<: *template, path: "spec.workflowSpec.templates[*].dag.tasks[*].templateRef"}

  - name: argo-suspended-in-member
    description: What someone has suspended in a member stays so, while the hub can still undo its own suspension.
    match: &suspendable {apiGroups: [argoproj.io], kinds: [Workflow, CronWorkflow]}
    retain: [{path: spec.suspend, where: "managers == null || managers.exists(m, !m.startsWith('karmada'))"}]

  - name: argo-workflow-pending
    description: It has not started yet.
    match: *workflow
    when: variables.phase in ['', 'Pending']
    healthy: deny
    reason: Progressing
    message: variables.status.?message.orValue('it has not started')

  - name: argo-suspended
    description: It is suspended, and has not ended.
    match: *suspendable
    when: observed.?spec.?suspend.orValue(false) == true && !(variables.phase in ['Succeeded', 'Failed', 'Error'])
    healthy: deny
    reason: Paused

  - name: argo-cron-error
    description: It cannot make a workflow from its spec, or could not submit the last one.
    match: *cron
    when: variables.met.exists(c, c.type in ['SpecError', 'SubmissionError'])
    healthy: deny
    message: variables.met.filter(c, c.type in ['SpecError', 'SubmissionError']).first().?message.orValue('it has an error')

  - name: argo-not-reconciled
    description: Its controller has not reported on it yet.
    match: {apiGroups: [argoproj.io], kinds: [ApplicationSet, EventBus, EventSource, Sensor]}
    when: variables.conditions == []
    healthy: deny
    reason: Progressing

  - name: argo-events-not-deployed
    description: Its configuration is refused, or its pods could not be deployed.
    match: {apiGroups: [argoproj.io], kinds: [EventBus, EventSource, Sensor]}
    when: variables.conditions.exists(c, c.?status.orValue('') == 'False')
    healthy: deny
    message: variables.conditions.filter(c, c.?status.orValue('') == 'False')[0].?message.orValue('it is not deployed')

  - name: argo-applications-rolling-out
    description: It is taking a change through its applications.
    match: &applications {apiGroups: [argoproj.io], kinds: [ApplicationSet]}
    when: variables.met.exists(c, c.type == 'RolloutProgressing')
    healthy: deny
    reason: Progressing

  - name: argo-applications-error
    description: It cannot generate or update its applications.
    match: *applications
    when: variables.met.exists(c, c.type == 'ErrorOccurred')
    healthy: deny
    message: variables.met.filter(c, c.type in ['ErrorOccurred']).first().?message.orValue('an error occurred')

  - name: argo-applications-conditions
    description: An error or a rollout in one member shows on the hub.
    match: *applications
    status:
      - {path: status.conditions, to: "copies.conditions(object.metadata.generation, ['ErrorOccurred', 'RolloutProgressing', 'Reconciling'])"}
