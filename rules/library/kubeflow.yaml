# Kubeflow's training jobs and notebooks.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: conditions
    expression: "[observed.?status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, type(c) == map && has(c.type))"
  - name: met
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True')
  - {name: holds, expression: "variables.met.map(c, c.type)"}
  - {name: ended, expression: "variables.holds.exists(t, t in ['Succeeded', 'Complete', 'Failed'])"}
  - {name: container, expression: "observed.?status.?containerState.orValue({})"}
rules:
  - name: kubeflow-job-pods
    description: Each role, such as Worker in tfReplicaSpecs, has its own pods.
    match: &jobs {apiGroups: [kubeflow.org], kinds: [TFJob, PyTorchJob, MPIJob, XGBoostJob, PaddleJob, JAXJob, MXJob]}
    pods: [{path: "spec[*][*].template.spec", count: "spec[*][*].replicas"}]

  - name: kubeflow-job-replicas
    description: The pods of all roles count, and they train together in one cluster. A role has one by default, but MPI's workers none.
    match: *jobs
    variables:
      - name: roles
        expression: object.?spec.orValue({}).transformList(field, roles, field.endsWith('ReplicaSpecs'), roles).first().orValue({})
    replicas:
      count: >-
        variables.roles.transformList(role, spec,
          int(spec.?replicas.orValue(object.kind == 'MPIJob' && role == 'Worker' ? 0 : 1))).sum()

  - name: kubeflow-job-starting
    description: Its pods are not running yet, or are being restarted.
    match: *jobs
    when: "!variables.ended && !('Running' in variables.holds)"
    healthy: deny
    reason: Progressing

  - name: kubeflow-job-suspended
    description: It is suspended, and has not ended.
    match: &training
      apiGroups: [kubeflow.org, trainer.kubeflow.org]
      kinds: [TFJob, PyTorchJob, MPIJob, XGBoostJob, PaddleJob, JAXJob, MXJob, TrainJob]
    when: "!variables.ended && ('Suspended' in variables.holds || observed.?spec.?runPolicy.?suspend.or(observed.?spec.?suspend).orValue(false) == true)"
    healthy: deny
    reason: Paused

  - name: kubeflow-job-failed
    description: It has failed.
    match: *training
    when: "'Failed' in variables.holds"
    healthy: deny
    reason: Failed
    message: variables.met.filter(c, c.type in ['Failed']).first().?message.orValue('it has failed')

  - name: kubeflow-job-finished
    description: A job that has ended, or went while nobody looked, would run a second time.
    match: *training
    when: >-
      finished || !deletionSeen || [lastStatus.?conditions.orValue([])].exists(l, type(l) == list && l.exists(c,
        c.?type.orValue('') in ['Succeeded', 'Complete', 'Failed'] && c.?status.orValue('') == 'True'))
    recreate: deny

  - name: kubeflow-job-runs-once
    description: "A job that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *training
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        [s.?conditions.orValue([])].exists(l, type(l) == list && l.exists(c,
        c.?type.orValue('') in ['Succeeded', 'Complete', 'Failed'] && c.?status.orValue('') == 'True'))))
    schedule: deny

  - name: kubeflow-job-status
    description: A job has succeeded when it has in every member, and the pods of all members count.
    match: *jobs
    variables:
      - {name: reports, expression: "copies.map(c, c.status.?replicaStatuses.orValue({}))"}
      - {name: reported, expression: "variables.reports.map(r, r.map(role, role)).flatten().distinct()"}
      # Older CRDs require both the counts and the conditions, so neither may be empty.
      - {name: roles, expression: "size(variables.reported) > 0 ? dyn(variables.reported) : dyn(['Worker'])"}
      - {name: gathered, expression: "copies.conditions(object.metadata.generation, ['Failed', 'Restarting', 'Suspended', 'Reconciling'])"}
    status:
      - {path: status.conditions, to: "variables.gathered != [] ? dyn(variables.gathered) : dyn([{'type': 'Created', 'status': 'Unknown'}])"}
      - path: status.replicaStatuses
        to: >-
          variables.roles.transformMapEntry(_, role, {role: ['active', 'succeeded', 'failed'].transformMapEntry(_, count,
            {count: variables.reports.map(r, r[?role][?count].orValue(0)).sum()})})
      - {path: status.startTime, to: "copies.map(c, key in c.status, c.status[key]).filter(t, type(t) == string).sort().first().orValue(null)"}
      - path: status.completionTime
        to: "copies.all(c, type(c.status[?key].orValue(null)) == string) ? copies.map(c, c.status[key]).sort().last().orValue(null) : null"

  - name: kubeflow-notebook-pods
    description: A notebook is one pod.
    match: &notebook {apiGroups: [kubeflow.org], kinds: [Notebook]}
    pods: [{path: spec.template.spec}]

  - name: kubeflow-notebook-replicas
    description: No field holds its count.
    match: *notebook
    replicas: {count: 1, ready: status.readyReplicas}

  - name: kubeflow-notebook-starting
    description: Its server is not ready yet.
    match: *notebook
    when: observed.?status.?readyReplicas.orValue(0) == 0
    healthy: deny
    reason: Progressing

  - name: kubeflow-notebook-stopped
    description: It was stopped, by its user or for being idle.
    match: *notebook
    when: "'kubeflow-resource-stopped' in observed.metadata.annotations"
    healthy: deny
    reason: Paused

  - name: kubeflow-notebook-down
    description: Its container cannot start, or has ended.
    match: *notebook
    when: >-
      variables.container.?terminated.hasValue() ||
      !(variables.container.?waiting.?reason.orValue('') in ['', 'ContainerCreating', 'PodInitializing'])
    healthy: deny
    message: variables.container.?waiting.or(variables.container.?terminated).optFlatMap(s, s.?message.or(s.?reason)).orValue('it has ended')

  - name: kubeflow-notebook-status
    description: The servers of all members count, and the container is that of the copy which is doing worst.
    match: *notebook
    variables:
      - {name: gathered, expression: "copies.conditions(object.metadata.generation, ['Reconciling', 'DisruptionTarget'])"}
      - {name: states, expression: "(copies.filter(c, !c.healthy) + copies).map(c, c.status.?containerState.orValue({}))"}
    status: # The CRD requires all three.
      - {path: status.readyReplicas, to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).sum()"}
      - {path: status.containerState, to: "variables.states.first().optFlatMap(s, optional.ofNonZeroValue(s)).orValue({'waiting': {'reason': 'Pending'}})"}
      - {path: status.conditions, to: "variables.gathered != [] ? dyn(variables.gathered) : dyn([{'type': 'Ready', 'status': 'Unknown'}])"}
