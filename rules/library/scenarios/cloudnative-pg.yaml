apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: The library's rules in cloudnative-pg.yaml
clusters: [member1, member2]
steps:
  - name: the objects go to both members, with what they need
    apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: admin}}
      - {apiVersion: v1, kind: Secret, metadata: {name: auth}}
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, spec: {instances: 3, superuserSecret: {name: admin}}}
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}}
      - {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}}
      - {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, metadata: {name: demo}}
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, spec: {instances: 2, pgbouncer: {authQuerySecret: {name: auth}}}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: all}
        spec:
          propagateDeps: true
          placement: {}
          resourceSelectors:
            - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster}
            - {apiVersion: postgresql.cnpg.io/v1, kind: Backup}
            - {apiVersion: postgresql.cnpg.io/v1, kind: Database}
            - {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup}
            - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler}
    expect:
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: admin}}}
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: auth}}}

  - name: Cluster is denied by cloudnative-pg-cluster-paused
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Waiting for user action}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-5cc6f0d5e2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Paused}}]}}
        that: "'cloudnative-pg-cluster-paused' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is denied by cloudnative-pg-cluster-unrecoverable
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Cluster is unrecoverable and needs manual intervention}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-5cc6f0d5e2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Failed}}]}}
        that: "'cloudnative-pg-cluster-unrecoverable' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is denied by cloudnative-pg-cluster-in-trouble
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Failing over}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-5cc6f0d5e2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cloudnative-pg-cluster-in-trouble' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is denied by cloudnative-pg-cluster-progressing
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Setting up primary}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-5cc6f0d5e2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cloudnative-pg-cluster-progressing' in object.status.manifestStatuses[1].status.healthRules"

  - name: Cluster is healthy
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Cluster in healthy state}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cluster-5cc6f0d5e2},
          status: {manifestStatuses: [{health: Healthy}, {}]}}

  - name: Backup is denied by cloudnative-pg-backup-failed
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: failed}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-backup-1bbbbe4fc2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Failed}}]}}
        that: "'cloudnative-pg-backup-failed' in object.status.manifestStatuses[1].status.healthRules"

  - name: Backup is denied by cloudnative-pg-backup-blocked
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: walArchivingFailing}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-backup-1bbbbe4fc2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cloudnative-pg-backup-blocked' in object.status.manifestStatuses[1].status.healthRules"

  - name: Backup is denied by cloudnative-pg-backup-running
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: running}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-backup-1bbbbe4fc2},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cloudnative-pg-backup-running' in object.status.manifestStatuses[1].status.healthRules"

  - name: Database is denied by cloudnative-pg-not-applied
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}, status: {applied: false}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-database-05233eee54},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'cloudnative-pg-not-applied' in object.status.manifestStatuses[1].status.healthRules"

  - name: Database is denied by cloudnative-pg-not-applied-yet
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}, status: {applied: null, message: waiting}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-database-05233eee54},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cloudnative-pg-not-applied-yet' in object.status.manifestStatuses[1].status.healthRules"

  - name: Pooler is denied by cloudnative-pg-pooler-starting
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, status: {instances: 1}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-pooler-4ad0620716},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'cloudnative-pg-pooler-starting' in object.status.manifestStatuses[1].status.healthRules"

  - name: one Cluster reports
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Cluster in healthy state, readyInstances: 3}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Failing over, readyInstances: 2}}
    expect:
      - object: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: demo}, status: {phase: Failing over, readyInstances: 2}}

  - name: one Backup reports
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: completed}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: running}}
    expect:
      - object: {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: demo}, status: {phase: running}}

  - name: one ScheduledBackup reports
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, metadata: {name: demo}, status: {lastScheduleTime: '2030-01-01T00:00:00Z'}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, metadata: {name: demo}, status: {lastScheduleTime: '2030-01-01T00:00:00Z'}}
    expect:
      - object: {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, metadata: {name: demo}, status: {lastScheduleTime: '2030-01-01T00:00:00Z'}}

  - name: one Database reports
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}, status: {message: null, applied: true}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}, status: {applied: false}}
    expect:
      - object: {apiVersion: postgresql.cnpg.io/v1, kind: Database, metadata: {name: demo}, status: {applied: false}}

  - name: one Pooler reports
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, status: {instances: 2}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, status: {instances: 2}}
    expect:
      - object: {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, status: {instances: 2}}

  - name: Pooler is denied by cloudnative-pg-pooler-in-trouble
    cluster: member1
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, status: {phase: inactive}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-pooler-4ad0620716},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthRules: [cloudnative-pg-pooler-in-trouble]}}]}}

  - name: Pooler is denied by cloudnative-pg-pooler-paused
    patch:
      - {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {name: demo}, spec: {pgbouncer: {paused: true}}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-pooler-4ad0620716},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Paused}}]}}
