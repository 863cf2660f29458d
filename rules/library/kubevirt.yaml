# KubeVirt's machines, with their snapshots, clones and exports, and CDI's volumes.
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
  - name: isFalse
    expression: variables.conditions.filter(c, c.status == 'False').map(c, c.type)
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
  - name: state
    expression: "[observed.?status.?printableStatus.orValue('')].filter(word, type(word) == string).join()"
  - name: done
    expression: "observed.kind == 'VirtualMachineInstance' ? ['Running'] : ['Succeeded', 'Deployed', 'Ready']"
  - name: wanted
    expression: observed.?spec.?replicas.orValue(1)
rules:
  - name: kubevirt-machine-stopped
    description: It is stopped or paused.
    match: &machines {apiGroups: [kubevirt.io], kinds: [VirtualMachine]}
    when: >-
      variables.state == 'Paused' || variables.state == 'Stopped' && observed.?spec.?running.orValue(false) != true &&
        observed.?spec.?runStrategy.orValue('') != 'Always'
    healthy: deny
    reason: Paused

  - name: kubevirt-machine-failing
    description: It cannot be scheduled or started, or keeps crashing.
    match: *machines
    when: "'Failure' in variables.isTrue || variables.state.matches('Err|BackOff|Unknown')"
    healthy: deny
    message: variables.conditions.filter(c, c.type == 'Failure' || c.type == 'Ready').first().?message.orValue('')

  - name: kubevirt-machine-starting
    description: It is not ready yet.
    match: *machines
    when: observed.?status.?ready.orValue(false) != true && !('Ready' in variables.isTrue)
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: kubevirt-failed
    description: This phase is final.
    match: &withPhase
      apiGroups: [kubevirt.io, "*.kubevirt.io"]
      kinds: [VirtualMachineInstance, VirtualMachineInstanceMigration, VirtualMachineSnapshot, VirtualMachineClone,
        VirtualMachineExport, DataVolume, KubeVirt, CDI]
    when: variables.phase == 'Failed'
    healthy: deny
    reason: Failed
    message: variables.readyMessage

  - name: kubevirt-progressing
    description: It has not reached the phase in which it works.
    match: *withPhase
    when: "!(variables.phase in variables.done) || 'Ready' in variables.isFalse"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: kubevirt-instance-stopped
    description: It is paused, or its guest has shut down.
    match: {apiGroups: [kubevirt.io], kinds: [VirtualMachineInstance]}
    when: variables.phase == 'Succeeded' || 'Paused' in variables.isTrue
    healthy: deny
    reason: Paused

  - name: kubevirt-volume-waits
    description: It waits for its first consumer, an upload or the next checkpoint.
    match: &volumes {apiGroups: [cdi.kubevirt.io], kinds: [DataVolume]}
    when: variables.phase in ['WaitForFirstConsumer', 'PendingPopulation', 'UploadReady', 'Paused']
    healthy: deny
    reason: Paused

  - name: kubevirt-volume-failing
    description: The pod that fills it fails, and is tried again.
    match: *volumes
    when: >-
      variables.conditions.exists(c, c.type == 'Running' && c.?reason.orValue('') in ['Error', 'CrashLoopBackOff',
        'ImagePullFailed'])
    healthy: deny
    message: variables.conditions.filter(c, c.type == 'Running').first().?message.orValue('')

  - name: kubevirt-restoring
    description: The restore has not completed yet.
    match: {apiGroups: [snapshot.kubevirt.io], kinds: [VirtualMachineRestore]}
    when: observed.?status.?complete.orValue(false) != true
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: kubevirt-too-few-ready
    description: Fewer machines are ready than it asks for.
    match: &sets {apiGroups: [kubevirt.io, pool.kubevirt.io], kinds: [VirtualMachineInstanceReplicaSet, VirtualMachinePool]}
    when: type(variables.wanted) == int && variables.numbers.?readyReplicas.orValue(0) < variables.wanted
    healthy: deny
    reason: Progressing
    message: variables.conditions.filter(c, c.type == 'ReplicaFailure').first().?message.orValue('')

  - name: kubevirt-machine-status
    description: It is ready when it is in every member.
    match: *machines
    status:
      - path: status.printableStatus
        to: &ofTheWorst "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"
      - path: status.ready
        to: &inEveryCopy "size(copies) > 0 && copies.all(c, c.current && c.status[?key].orValue(false) == true)"
      - {path: status.created, to: *inEveryCopy}

  - name: kubevirt-phase
    description: The phase is the worst copy's.
    match: *withPhase
    status:
      - {path: status.phase, to: *ofTheWorst}
      - {path: status.progress, to: *ofTheWorst}
      - {path: status.readyToUse, to: *ofTheWorst}

  - name: kubevirt-counts
    description: The machines of all members count.
    match: *sets
    status:
      - path: status.replicas
        to: "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - path: status.readyReplicas
        to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"

  - name: kubevirt-conditions
    description: These conditions are bad news when True, so one copy that has them speaks for all.
    match: {apiGroups: [kubevirt.io], kinds: [VirtualMachine, VirtualMachineInstance]}
    status:
      - path: status.conditions
        to: copies.conditions(object.metadata.generation, ['Failure', 'Paused', 'RestartRequired', 'Reconciling'])

  - name: kubevirt-replicas
    description: The machines of a set are alike, so their count can be divided. Those of a pool have disks, which a smaller share would delete.
    match: {apiGroups: [kubevirt.io], kinds: [VirtualMachineInstanceReplicaSet]}
    replicas: {path: spec.replicas, ready: status.readyReplicas}

  - name: kubevirt-firmware
    description: Each member gives a machine its identity, unless the hub has one.
    match: *machines
    retain:
      - {path: spec.template.spec.domain.firmware.uuid, where: &unset "hubValue in [dyn(null), dyn(''), dyn(0)]"}
      - {path: spec.template.spec.domain.firmware.serial, where: *unset}

  - name: kubevirt-machine-dependencies
    description: A machine does not start without its disks and credentials.
    match: {apiGroups: [kubevirt.io], kinds: [VirtualMachine, VirtualMachineInstanceReplicaSet]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.volumes[*][*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.volumes[*][*].networkDataSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.volumes[*].containerDisk.imagePullSecret"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.accessCredentials[*][*].source.secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.spec.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.spec.volumes[*].sysprep.configMap.name"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.template.spec.volumes[*].persistentVolumeClaim.claimName"}
      - {apiVersion: v1, kind: Secret, path: "spec.template.spec.volumes[*].sysprep.secret.name"}
      - {apiVersion: v1, kind: Secret, path: spec.template.spec.domain.firmware.kernelBoot.container.imagePullSecret}

  - name: kubevirt-instance-dependencies
    description: A machine does not start without its disks and credentials.
    match: {apiGroups: [kubevirt.io], kinds: [VirtualMachineInstance]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*][*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*][*].networkDataSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*].containerDisk.imagePullSecret"}
      - {apiVersion: v1, kind: Secret, path: "spec.accessCredentials[*][*].source.secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.volumes[*].sysprep.configMap.name"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.volumes[*].persistentVolumeClaim.claimName"}
      - {apiVersion: v1, kind: Secret, path: "spec.volumes[*].sysprep.secret.name"}
      - {apiVersion: v1, kind: Secret, path: spec.domain.firmware.kernelBoot.container.imagePullSecret}

  - name: kubevirt-pool-dependencies
    description: A machine does not start without its disks and credentials.
    match: {apiGroups: [pool.kubevirt.io], kinds: [VirtualMachinePool]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*][*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*][*].networkDataSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].containerDisk.imagePullSecret"}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.accessCredentials[*][*].source.secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].sysprep.configMap.name"}
      - {apiVersion: v1, kind: PersistentVolumeClaim, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].persistentVolumeClaim.claimName"}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.template.spec.volumes[*].sysprep.secret.name"}
      - {apiVersion: v1, kind: Secret, path: spec.virtualMachineTemplate.spec.template.spec.domain.firmware.kernelBoot.container.imagePullSecret}
      - {apiVersion: v1, kind: Secret, path: "spec.virtualMachineTemplate.spec.dataVolumeTemplates[*].spec.source[*].secretRef"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.virtualMachineTemplate.spec.dataVolumeTemplates[*].spec.source[*].certConfigMap"}

  - name: kubevirt-data-volumes
    description: A machine makes the DataVolumes of its templates, and needs the others.
    match: *machines
    depends:
      - apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        path: spec.template.spec.volumes[*].dataVolume.name
        except: spec.dataVolumeTemplates[*].metadata.name

  - name: kubevirt-source-dependencies
    description: An import needs the credentials and the authority of its source.
    match: {apiGroups: [kubevirt.io, cdi.kubevirt.io], kinds: [DataVolume, VirtualMachine]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.source[*].secretRef"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.source[*].certConfigMap"}
      - {apiVersion: v1, kind: Secret, path: "spec.dataVolumeTemplates[*].spec.source[*].secretRef"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.dataVolumeTemplates[*].spec.source[*].certConfigMap"}
