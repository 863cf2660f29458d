# Karmada's decisions as rules, where the built-in ones differ in a way that shows in a member.
# The review of handing a hub back runs them. They are never in force.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # Karmada sends these fields as the hub has them.
  - {name: default-replicas, disabled: true}
  - {name: service-node-ports, disabled: true}
  - {name: aggregated-cluster-roles, disabled: true}
  - {name: webhook-ca-bundles, disabled: true}
  - {name: crd-ca-bundles, disabled: true}
  - {name: api-service-ca-bundles, disabled: true}
  - {name: autoscaled-replicas, disabled: true}
  - {name: rollout-selectors, disabled: true}
  - {name: aks-namespace-selectors, disabled: true}
  - {name: only-for-load-balancers, disabled: true}
  - {name: only-for-node-ports, disabled: true}
  - {name: not-for-external-names, disabled: true}
  - {name: cluster-ips-follow-cluster-ip, disabled: true}
  - {name: only-for-client-affinity, disabled: true}
  - {name: only-for-rolling-deployments, disabled: true}
  - {name: only-for-rolling-statefulsets, disabled: true}
  - {name: job-defaults-for-failures, disabled: true}
  - {name: service-account-alias, disabled: true}

  # It sends a Job that has ended to a new cluster, and deletes a copy whatever goes with it.
  - {name: jobs-run-once, disabled: true}
  - {name: pods-run-once, disabled: true}
  - {name: argo-run-runs-once, disabled: true}
  - {name: flink-runs-once, disabled: true}
  - {name: kruise-broadcast-runs-once, disabled: true}
  - {name: kubeflow-job-runs-once, disabled: true}
  - {name: ray-job-runs-once, disabled: true}
  - {name: spark-runs-once, disabled: true}
  - {name: volcano-runs-once, disabled: true}
  - {name: keep-data, disabled: true}
  - {name: keep-snapshots, disabled: true}
  - {name: keep-namespaces-in-use, disabled: true}
  - {name: keep-crds-in-use, disabled: true}

  # It lets a namespace's policies take and change anything in the namespace.
  - {name: no-claims-of-limits, disabled: true}
  - {name: no-overrides-of-access, disabled: true}
  - {name: no-overrides-of-limits, disabled: true}

  # It knows no applications.
  - {name: name-applications, application: ["object.kind + '.' + object.metadata.name"]}
  - {name: only-the-named-application, disabled: true}

  # It does not know this kind, so each cluster runs all the replicas.
  - {name: argo-rollout-replicas, disabled: true}

  - name: retain-replicas
    description: It heeds this label on Deployments alone.
    match: {apiGroups: [apps], kinds: [Deployment]}
    when: object.metadata.labels[?'resourcetemplate.karmada.io/retain-replicas'].orValue('') == 'true'
    retain: [spec.replicas]

  - name: activate-at-start
    description: It takes each of its starts for an edit, so a Lazy policy waits no longer.
    activate: allow

  - name: argo-workflow-replicas
    description: It divides a Workflow's parallelism, though each cluster then runs every step.
    match: {apiGroups: [argoproj.io], kinds: [Workflow]}
    replicas: {path: spec.parallelism}
