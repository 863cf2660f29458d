# CloudNativePG's clusters, backups, poolers and databases.
#
# A cluster's instances are one primary and its standbys, so they are never divided.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: phase
    expression: "[observed.?status.?phase.orValue('')].filter(word, type(word) == string).join()"
  # The whole numbers of the status, by name.
  - name: numbers
    expression: observed.?status.orValue({}).transformMap(_, v, type(v) == int, v)
  # The copy that speaks for all: one that is unhealthy, or else any, once all have reported.
  - name: worst
    expression: "(copies.filter(c, c.current && !c.healthy) + (copies.all(c, c.current) ? copies : [])).first()"
  - name: working
    expression: variables.phase == 'Cluster in healthy state'
  - name: underWay
    expression: >-
      variables.phase in ['', 'Setting up primary', 'Creating a new replica', 'Switchover in progress', 'Upgrading cluster',
        'Upgrading Postgres major version', 'Online upgrade in progress', 'Applying configuration',
        'Promoting to primary cluster',
        'Waiting for the instances to become active', 'Primary instance is being restarted in-place',
        'Primary instance is being restarted without a switchover', 'Cluster upgrade delayed']
rules:
  - name: cloudnative-pg-cluster-paused
    description: It is hibernated or left alone by an annotation, or waits for a supervised switchover.
    match: &clusters {apiGroups: [postgresql.cnpg.io], kinds: [Cluster]}
    when: >-
      variables.phase == 'Waiting for user action' || observed.metadata.annotations[?'cnpg.io/hibernation'].orValue('') ==
        'on' ||
        observed.metadata.annotations[?'cnpg.io/reconciliationLoop'].orValue('') == 'disabled'
    healthy: deny
    reason: Paused

  - name: cloudnative-pg-cluster-unrecoverable
    description: It needs a person to repair it.
    match: *clusters
    when: variables.phase.contains('unrecoverable')
    healthy: deny
    reason: Failed
    message: observed.?status.?phaseReason.orValue(variables.phase)

  - name: cloudnative-pg-cluster-in-trouble
    description: Its phase is a failover or an error.
    match: *clusters
    when: "!variables.working && !variables.underWay"
    healthy: deny
    message: observed.?status.?phaseReason.orValue(variables.phase)

  - name: cloudnative-pg-cluster-progressing
    description: It is being set up or changed.
    match: *clusters
    when: variables.underWay
    healthy: deny
    reason: Progressing
    message: observed.?status.?phaseReason.orValue(variables.phase)

  - name: cloudnative-pg-backup-failed
    description: A backup is tried only once.
    match: &backups {apiGroups: [postgresql.cnpg.io], kinds: [Backup]}
    when: variables.phase in ['failed', 'invalid backup definition']
    healthy: deny
    reason: Failed
    message: observed.status.?error.orValue(variables.phase)

  - name: cloudnative-pg-backup-blocked
    description: It cannot be taken while the archiving of WAL files fails.
    match: *backups
    when: variables.phase == 'walArchivingFailing'
    healthy: deny
    message: observed.status.?error.orValue(variables.phase)

  - name: cloudnative-pg-backup-running
    description: It has not completed yet.
    match: *backups
    when: variables.phase != 'completed'
    healthy: deny
    reason: Progressing

  - name: cloudnative-pg-not-applied
    description: PostgreSQL refused it.
    match: &declared {apiGroups: [postgresql.cnpg.io], kinds: [Database, Publication, Subscription]}
    when: observed.?status.?applied.orValue(true) == false
    healthy: deny
    message: observed.status.?message.orValue('')

  - name: cloudnative-pg-not-applied-yet
    description: The primary has not applied it yet.
    match: *declared
    when: "!observed.?status.?applied.hasValue()"
    healthy: deny
    reason: Progressing
    message: observed.?status.?message.orValue('')

  - name: cloudnative-pg-pooler-starting
    description: It has fewer instances than it asks for.
    match: &poolers {apiGroups: [postgresql.cnpg.io], kinds: [Pooler]}
    when: type(observed.?spec.?instances.orValue('')) == int && variables.numbers.?instances.orValue(0) < observed.spec.instances
    healthy: deny
    reason: Progressing

  - name: cloudnative-pg-pooler-in-trouble
    description: Its configuration is wrong, or its cluster or a Secret is missing.
    match: *poolers
    when: variables.phase in ['failed', 'inactive']
    healthy: deny
    message: observed.status.?phaseReason.orValue(variables.phase)

  - name: cloudnative-pg-pooler-paused
    description: PgBouncer keeps new clients waiting.
    match: *poolers
    when: observed.?spec.?pgbouncer.?paused.orValue(false) == true
    healthy: deny
    reason: Paused

  - name: cloudnative-pg-cluster-status
    description: Each member runs all of spec.instances, so the counts are the lowest, and the phase is the worst copy's.
    match: *clusters
    status:
      - path: status.phase
        to: &ofTheWorst "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"
      - {path: status.phaseReason, to: *ofTheWorst}
      - path: status.instances
        to: &lowest "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sort().first().orValue(0)"
      - path: status.readyInstances
        to: "copies.map(c, c.reachable ? c.status[?key].orValue(0) : 0).filter(n, type(n) == int).sort().first().orValue(0)"
      - path: status.currentPrimary
        to: "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"

  - name: cloudnative-pg-backup-status
    description: The phase is the worst copy's.
    match: *backups
    status:
      - {path: status.phase, to: *ofTheWorst}
      - {path: status.error, to: *ofTheWorst}

  - name: cloudnative-pg-schedule-status
    description: It last ran when any copy did.
    match: {apiGroups: [postgresql.cnpg.io], kinds: [ScheduledBackup]}
    status:
      - path: status.lastScheduleTime
        to: "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().last().orValue(null)"
      - path: status.nextScheduleTime
        to: "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().first().orValue(null)"

  - name: cloudnative-pg-applied
    description: It is applied when it is in every member.
    match: *declared
    status:
      - path: status.applied
        to: "size(copies) > 0 && copies.all(c, c.current && c.status[?key].orValue(false) == true)"
      - {path: status.message, to: *ofTheWorst}

  - name: cloudnative-pg-pooler-status
    description: The count is the lowest, and the phase is the worst copy's.
    match: *poolers
    status:
      - {path: status.instances, to: *lowest}
      - {path: status.phase, to: *ofTheWorst}
      - {path: status.phaseReason, to: *ofTheWorst}

  - name: cloudnative-pg-pooler-pods
    description: Each instance is one pod.
    match: *poolers
    pods: [{path: spec.template.spec, count: spec.instances}]

  - name: cloudnative-pg-cluster-dependencies
    description: The operator makes credentials and certificates only where these are not named.
    match: *clusters
    depends:
      - {apiVersion: v1, kind: Secret, path: spec.superuserSecret.name}
      - {apiVersion: v1, kind: Secret, path: "spec.bootstrap[*].secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.imagePullSecrets[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.managed.roles[*].passwordSecret.name"}
      - {apiVersion: v1, kind: Secret, path: spec.certificates.serverCASecret}
      - {apiVersion: v1, kind: Secret, path: spec.certificates.serverTLSSecret}
      - {apiVersion: v1, kind: Secret, path: spec.certificates.clientCASecret}
      - {apiVersion: v1, kind: Secret, path: spec.certificates.replicationTLSSecret}
      - {apiVersion: v1, kind: Secret, path: "spec.backup.barmanObjectStore.s3Credentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.backup.barmanObjectStore.azureCredentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.backup.barmanObjectStore.googleCredentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: spec.backup.barmanObjectStore.endpointCA.name}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].barmanObjectStore.s3Credentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].barmanObjectStore.azureCredentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].barmanObjectStore.googleCredentials[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].barmanObjectStore.endpointCA.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].password.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].sslCert.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].sslKey.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalClusters[*].sslRootCert.name"}
      - {apiVersion: v1, kind: Secret, path: spec.postgresql.ldap.bindSearchAuth.bindPassword.name}
      - {apiVersion: v1, kind: Secret, path: "spec.monitoring.customQueriesSecret[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.bootstrap.initdb[*].secretRefs[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.envFrom[*].secretRef.name"}
      - apiVersion: v1
        kind: ConfigMap
        path: spec.monitoring.customQueriesConfigMap[*]
        where: value.?name.orValue('') != 'cnpg-default-monitoring'
        name: value.name
      - {apiVersion: v1, kind: ConfigMap, path: "spec.bootstrap.initdb[*].configMapRefs[*].name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.envFrom[*].configMapRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.projectedVolumeTemplate.sources[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.projectedVolumeTemplate.sources[*].configMap.name"}

  - name: cloudnative-pg-pooler-dependencies
    description: PgBouncer looks up passwords as this user, and may have certificates of its own.
    match: *poolers
    depends:
      - {apiVersion: v1, kind: Secret, path: spec.pgbouncer.authQuerySecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.pgbouncer.clientCASecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.pgbouncer.clientTLSSecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.pgbouncer.serverCASecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.pgbouncer.serverTLSSecret.name}
