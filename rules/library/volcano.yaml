# Volcano's jobs.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - {name: phase, expression: "observed.?status.?state.?phase.orValue('')"}
  - {name: message, expression: "observed.?status.?state.?message.orValue('its phase is %s'.format([variables.phase]))"}
rules:
  - name: volcano-pods
    description: Each task has its own pods, and all of them are scheduled together.
    match: &job {apiGroups: [batch.volcano.sh], kinds: [Job]}
    pods: [{path: "spec.tasks[*].template.spec", count: "spec.tasks[*].replicas"}]

  - name: volcano-replicas
    description: The pods of all tasks count.
    match: *job
    replicas:
      count: object.?spec.?tasks.orValue([]).map(task, task.?replicas.orValue(0)).sum()

  - name: volcano-claims
    description: A job can mount a claim in all its pods.
    match: *job
    depends:
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.volumes[*].volumeClaimName"}

  - name: volcano-own-claims
    description: The member writes the names of the claims that it makes for a job into its spec.
    match: *job
    retain: [{path: "spec.volumes[mountPath=*].volumeClaimName", where: hubValue == null}]

  - name: volcano-pending
    description: It waits for room, or is being restarted.
    match: *job
    when: variables.phase in ['', 'Pending', 'Restarting']
    healthy: deny
    reason: Progressing
    message: variables.message

  - name: volcano-aborted
    description: It is suspended, which Volcano calls aborted, and can be resumed.
    match: *job
    when: variables.phase in ['Aborting', 'Aborted']
    healthy: deny
    reason: Paused
    message: variables.message

  - name: volcano-failed
    description: It has used up its retries, or was terminated.
    match: *job
    when: variables.phase in ['Failed', 'Terminating', 'Terminated']
    healthy: deny
    reason: Failed
    message: variables.message

  - name: volcano-finished
    description: A job that has ended, or went while nobody looked, would run a second time.
    match: *job
    when: >-
      finished || !deletionSeen || lastStatus.?state.?phase.orValue('') in ['Completed', 'Failed', 'Terminated']
    recreate: deny

  - name: volcano-runs-once
    description: "A job that has ended would run again elsewhere, which only the annotation tenure.dev/run: per-cluster asks for."
    match: *job
    when: >-
      object.metadata.annotations[?'tenure.dev/run'].orValue('') != 'per-cluster' &&
      (copies.exists(c, c.finished) || (copies.map(c, c.status) + [object.?status.orValue({})]).exists(s,
        s.?state.?phase.orValue('') in ['Completed', 'Failed', 'Terminated']))
    schedule: deny

  - name: volcano-status
    description: The state is the worst copy's, and the pods of all members count.
    match: *job
    variables:
      - name: worstFirst
        expression: "['Failed', 'Terminated', 'Terminating', 'Aborted', 'Aborting', 'Restarting', 'Pending', 'Running', 'Completing', 'Completed']"
      - name: states
        expression: "copies.map(c, c.status.?state.orValue({'phase': 'Pending'}))"
    status:
      - {path: status.state, to: "variables.states.sortBy(s, variables.worstFirst.indexOf(s.?phase.orValue('Pending'))).first()"}
      - {path: status.pending, to: &sum "copies.map(c, c.status[?key].orValue(0)).sum()"}
      - {path: status.succeeded, to: *sum}
      - {path: status.failed, to: *sum}
      - {path: status.minAvailable, to: *sum}
      - {path: status.running, to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).sum()"}
      - {path: status.conditions, to: "null"} # Volcano's are a history of phases, and have no type.
