# Flux: sources, Kustomizations, Helm releases, image automation and notifications.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: conditions
    expression: "[observed.?status.?conditions.orValue([])].filter(l, type(l) == list).flatten().filter(c, type(c) == map && has(c.type))"
  - name: met
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True')
  - {name: ready, expression: "variables.conditions.filter(c, c.type == 'Ready').first()"}
  # These are only data for other objects, and no controller gives them a status.
  - name: static
    expression: >-
      observed.kind in ['Alert', 'Provider'] && !observed.apiVersion.matches('/v1beta[12]$') ||
      observed.kind == 'HelmRepository' && observed.?spec.?type.orValue('') == 'oci'
rules:
  - name: flux-suspended
    description: It is suspended, so its controller leaves it as it is.
    match: &flux {apiGroups: ["*.toolkit.fluxcd.io"]}
    when: observed.?spec.?suspend.orValue(false) == true
    healthy: deny
    reason: Paused

  - name: flux-reconciling
    description: Its controller has not finished with it yet.
    match: *flux
    when: >-
      !variables.static &&
      (stale || variables.ready.?status.orValue('') != 'True' || variables.ready.?reason.orValue('') == 'Progressing' ||
        variables.met.exists(c, c.type == 'Reconciling'))
    healthy: deny
    reason: Progressing
    message: variables.met.filter(c, c.type == 'Reconciling').first().or(variables.ready).?message.orValue('it has not been reconciled')

  - name: flux-not-ready
    description: The last attempt failed, and its controller will try again.
    match: *flux
    when: >-
      variables.ready.?status.orValue('') == 'False' &&
      !(variables.ready.?reason.orValue('') in ['Progressing', 'DependencyNotReady'])
    healthy: deny
    message: variables.ready.?message.orValue('it is not ready')

  - name: flux-stalled
    description: Its controller has given up until it is changed.
    match: *flux
    when: "!stale && variables.met.exists(c, c.type == 'Stalled')"
    healthy: deny
    reason: Failed
    message: variables.met.filter(c, c.type in ['Stalled']).first().?message.orValue('it is stalled')

  - name: flux-suspended-in-member
    description: What someone has suspended in a member stays so, while the hub can still undo its own suspension.
    match: *flux
    retain: [{path: spec.suspend, where: "managers == null || managers.exists(m, !m.startsWith('karmada'))"}]

  # A source is not among these: it is often shared from another namespace, and has a policy of its own.
  - name: flux-credentials
    description: Flux's kinds name their credentials and their settings in the same few ways.
    match: *flux
    depends:
      - {apiVersion: v1, kind: ServiceAccount, path: spec.serviceAccountName, where: "value != 'default'"}
      - {apiVersion: v1, kind: Secret, path: spec.secretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.certSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.proxySecretRef.name}
      - {apiVersion: v1, kind: Secret, path: "spec[*].secretRef.name"} # verify, decryption, kubeConfig and sts
      - {apiVersion: v1, kind: Secret, path: spec.sts.certSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.chart.spec.verify.secretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.git.commit.signingKey.secretRef.name}
      - {apiVersion: v1, kind: ConfigMap, path: spec.kubeConfig.configMapRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.verify.trustedRootSecretRef.name}

  - name: flux-values
    description: A release's values and a Kustomization's variables come from ConfigMaps and Secrets.
    match: {apiGroups: [helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io], kinds: [HelmRelease, Kustomization]}
    depends:
      - &configMap {apiVersion: v1, kind: ConfigMap, path: "spec.valuesFrom[*]", where: "has(value.name) && value.?kind.orValue('') == 'ConfigMap'", name: value.name}
      - &secret {apiVersion: v1, kind: Secret, path: "spec.valuesFrom[*]", where: "has(value.name) && value.?kind.orValue('') == 'Secret'", name: value.name}
      - {<<: *configMap, path: "spec.postBuild.substituteFrom[*]"}
      - {<<: *secret, path: "spec.postBuild.substituteFrom[*]"}

  - name: flux-status
    description: The hub names a revision or an image only while all members have the same one.
    match:
      apiGroups: ["*.toolkit.fluxcd.io"]
      kinds: [Kustomization, HelmRelease, GitRepository, OCIRepository, HelmRepository, HelmChart, Bucket,
        ImageRepository, ImagePolicy, ImageUpdateAutomation, Receiver]
    status:
      - {path: status.lastAppliedRevision, to: &agreed "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"}
      - {path: status.lastAttemptedRevision, to: *agreed}
      - {path: status.lastHandledReconcileAt, to: *agreed}
      - {path: status.latestImage, to: *agreed}
      - {path: status.latestRef, to: *agreed}
      - path: status.artifact
        to: "copies.map(c, c.status.?artifact.?revision.orValue('')).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - path: status.conditions
        to: >-
          copies.conditions(object.metadata.generation,
            ['Stalled', 'Reconciling', 'FetchFailed', 'BuildFailed', 'StorageOperationFailed', 'IncludeUnavailable', 'ArtifactOutdated', 'Remediated'])
