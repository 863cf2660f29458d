# Fields that the hub knows and a member does not, as it is older or has an older CRD.
#
# `omit` is evaluated for each field that the member has refused or dropped. With a no,
# the field is sent again, and the Work's condition names it.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: omit-unwritten
    description: The hub filled it in, and nobody will miss it.
    when: managers == []
    omit: allow

  # kubectl create and Helm 3 own the defaults that they got, so only the value tells.
  - name: omit-crd-defaults
    description: It is the default of the hub's CRD, and no applied manifest has it.
    when: isDefault && !declared
    omit: allow

  - name: omit-job-defaults
    description: An older member replaces a Job's pods just as this default says.
    match: {apiGroups: [batch], kinds: [Job]}
    when: >-
      !declared && path == 'spec.podReplacementPolicy' &&
      value == (object.?spec.?podFailurePolicy.hasValue() ? 'Failed' : 'TerminatingOrFailed')
    omit: allow

  - name: omit-statefulset-defaults
    description: An older member always keeps the claims, and updates one pod at a time.
    match: {apiGroups: [apps], kinds: [StatefulSet]}
    when: >-
      !declared && (
        path.startsWith('spec.persistentVolumeClaimRetentionPolicy') && (type(value) == map ? value.all(k, value[k] == 'Retain') : value == 'Retain') ||
        path == 'spec.updateStrategy.rollingUpdate.maxUnavailable' && value == 1)
    omit: allow

  - name: omit-csi-driver-defaults
    description: An older member never mounts with an SELinux context.
    match: {apiGroups: [storage.k8s.io], kinds: [CSIDriver]}
    when: "!declared && path == 'spec.seLinuxMount' && value == false"
    omit: allow
