# Cluster API, with its bootstrap, control plane and add-on groups. Templates have no status.
#
# Machines belong to one workload cluster, so their counts are never divided.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # Whatever is not a condition is left out.
  - name: conditions
    expression: >-
      [observed.?status.?conditions.orValue([])].flatten().filter(c, type(c) == map &&
        type(c.?type.orValue(0)) == string && type(c.?status.orValue(0)) == string && type(c.?reason.orValue('')) == string)
  - name: isTrue
    expression: variables.conditions.filter(c, c.status == 'True').map(c, c.type)
  - name: ready
    expression: variables.conditions.filter(c, c.type == 'Ready').first()
  - name: readyMessage
    expression: variables.ready.?message.orValue('')
  - name: phase
    expression: "[observed.?status.?phase.orValue('')].filter(word, type(word) == string).join()"
  # The whole numbers of the status, by name.
  - name: numbers
    expression: observed.?status.orValue({}).transformMap(_, v, type(v) == int, v)
  # The copy that speaks for all: one that is unhealthy, or else any, once all have reported.
  - name: worst
    expression: "(copies.filter(c, c.current && !c.healthy) + (copies.all(c, c.current) ? copies : [])).first()"
  - name: summary
    expression: >-
      variables.conditions.filter(c, c.type in ['Ready', 'Available', 'ResourcesApplied', 'RemediationAllowed',
        'VariablesReady', 'Discovered'])
  - name: errors
    expression: >-
      variables.summary.filter(c, c.status == 'False' && (c.?severity.orValue('') == 'Error' || !(c.type in ['Ready',
        'Available']) ||
        c.?reason.orValue('').matches('Failed|Error')))
  # These always come to say that they work.
  - name: reports
    expression: >-
      observed.kind in ['Cluster', 'Machine', 'KubeadmConfig', 'ClusterResourceSet'] || observed.kind.endsWith('ControlPlane')
  - name: changing
    expression: >-
      variables.phase in ['Pending', 'Provisioning', 'ScalingUp', 'ScalingDown', 'Updating', 'Deleting', 'Unknown']
        ||
        variables.isTrue.exists(t, t.matches('^(RollingOut|ScalingUp|ScalingDown|Deleting)$|(Creating|Updating)$'))
  - name: works
    expression: >-
      variables.summary != [] || variables.phase in ['Provisioned', 'Running'] || observed.?status.?ready.orValue(false) ==
        true
  - name: wanted
    expression: observed.?spec.?replicas.orValue(0)
rules:
  - name: cluster-api-paused
    description: Its reconciling is paused.
    match: &all {apiGroups: [cluster.x-k8s.io, "*.cluster.x-k8s.io"]}
    when: >-
      observed.?spec.?paused.orValue(false) == true || 'cluster.x-k8s.io/paused' in observed.metadata.annotations || 'Paused'
        in variables.isTrue
    healthy: deny
    reason: Paused

  - name: cluster-api-failed
    description: Cluster API gives a failure reason only for what needs a person.
    match: *all
    when: observed.?status.?failureReason.orValue('') != '' && !stale
    healthy: deny
    reason: Failed
    message: observed.status.?failureMessage.orValue('')

  - name: cluster-api-failing
    description: Its phase or a condition reports an error.
    match: *all
    when: variables.phase == 'Failed' || variables.errors != [] || observed.?status.?failureMessage.orValue('') != ''
    healthy: deny
    message: variables.errors.first().?message.orValue('')

  - name: cluster-api-progressing
    description: It is being provisioned, changed or deleted.
    match: *all
    when: variables.changing || variables.summary.exists(c, c.status != 'True') || variables.reports && !variables.works
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: cluster-api-machines-not-ready
    description: Fewer machines are ready than it asks for. The phase Scaling says that an external autoscaler is at work, which is no fault of a pool that is Ready.
    match: &pools
      apiGroups: [cluster.x-k8s.io, "*.cluster.x-k8s.io"]
      kinds: [MachineDeployment, MachineSet, MachinePool, KubeadmControlPlane]
    when: >-
      type(variables.wanted) == int && variables.numbers.?readyReplicas.orValue(0) < variables.wanted &&
      !(variables.phase == 'Scaling' && 'Ready' in variables.isTrue)
    healthy: deny
    reason: Progressing

  - name: cluster-api-machines-unhealthy
    description: Some of the machines that it checks are unhealthy.
    match: {apiGroups: [cluster.x-k8s.io], kinds: [MachineHealthCheck]}
    when: variables.numbers.?currentHealthy.orValue(0) < variables.numbers.?expectedMachines.orValue(0)
    healthy: deny

  - name: cluster-api-phase
    description: The phase is the worst copy's.
    match: *all
    status:
      - path: status.phase
        to: &ofTheWorst "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"
      - {path: status.ready, to: *ofTheWorst}
      - {path: status.infrastructureReady, to: *ofTheWorst}
      - {path: status.controlPlaneReady, to: *ofTheWorst}
      - {path: status.bootstrapReady, to: *ofTheWorst}
      - {path: status.initialized, to: *ofTheWorst}
      - {path: status.initialization, to: *ofTheWorst}
      - {path: status.failureReason, to: *ofTheWorst}
      - {path: status.failureMessage, to: *ofTheWorst}

  - name: cluster-api-conditions
    description: These conditions are bad news when True, so one copy that has them speaks for all.
    match:
      apiGroups: [cluster.x-k8s.io, "*.cluster.x-k8s.io"]
      kinds: [Cluster, ClusterClass, Machine, MachineSet, MachineDeployment, MachinePool, MachineHealthCheck, KubeadmConfig,
        KubeadmControlPlane, ClusterResourceSet]
    status:
      - path: status.conditions
        to: >-
          copies.conditions(object.metadata.generation,
            ['Paused', 'Deleting', 'RollingOut', 'ScalingUp', 'ScalingDown', 'Remediating', 'Reconciling'])

  - name: cluster-api-counts
    description: The machines of all members count.
    match: *pools
    status:
      - path: status.replicas
        to: &sum "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - path: status.readyReplicas
        to: &sumOfReachable "copies.map(c, c.reachable, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - {path: status.availableReplicas, to: *sumOfReachable}

  - name: cluster-api-checked-machines
    description: The machines of all members count.
    match: {apiGroups: [cluster.x-k8s.io], kinds: [MachineHealthCheck]}
    status:
      - {path: status.expectedMachines, to: *sum}
      - {path: status.currentHealthy, to: *sumOfReachable}

  - name: cluster-api-provisioned
    description: Its controllers fill these in from what they have provisioned, unless the hub has a value.
    match: *all
    retain:
      - {path: spec.controlPlaneEndpoint.host, where: &unset "hubValue in [dyn(null), dyn(''), dyn(0)]"}
      - {path: spec.controlPlaneEndpoint.port, where: *unset}
      - {path: spec.providerID, where: *unset}
      - {path: spec.providerIDList, where: *unset}
      - {path: spec.bootstrap.dataSecretName, where: *unset}

  - name: cluster-api-resource-set-dependencies
    description: These hold what it applies.
    match: {apiGroups: [addons.cluster.x-k8s.io], kinds: [ClusterResourceSet]}
    depends:
      - apiVersion: v1
        kind: ConfigMap
        path: spec.resources[*]
        where: value.?kind.orValue('') == 'ConfigMap'
        name: value.name
      - apiVersion: v1
        kind: Secret
        path: spec.resources[*]
        where: value.?kind.orValue('') == 'Secret'
        name: value.name

  - name: cluster-api-kubeadm-dependencies
    description: These hold a machine's files and passwords.
    match: {apiGroups: ["*.cluster.x-k8s.io"], kinds: [KubeadmConfig, KubeadmConfigTemplate, KubeadmControlPlane]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.files[*].contentFrom.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.users[*].passwdFrom.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.files[*].contentFrom.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.users[*].passwdFrom.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.kubeadmConfigSpec.files[*].contentFrom.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.kubeadmConfigSpec.users[*].passwdFrom.secret.name"}
