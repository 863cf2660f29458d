# Metadata that makes sense only on the hub.
#
# `prune` leaves a field out of what is sent. Status and the metadata that an
# API server sets (uid, resourceVersion and the like) are never sent.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: claim-marks
    description: A member has no policies, and a new claiming policy should not rewrite every copy.
    prune:
      - metadata.labels["propagationpolicy.karmada.io/permanent-id"]
      - metadata.annotations["propagationpolicy.karmada.io/name"]
      - metadata.annotations["propagationpolicy.karmada.io/namespace"]
      - metadata.labels["clusterpropagationpolicy.karmada.io/permanent-id"]
      - metadata.annotations["clusterpropagationpolicy.karmada.io/name"]

  - name: owner-references
    description: The owners are on the hub, so a member's garbage collector would delete the copy.
    prune:
      - metadata.ownerReferences

  - name: finalizers
    description: The controllers that would remove them do not watch the member.
    prune:
      - metadata.finalizers

  - name: last-applied-configuration
    description: It is kubectl's record of the hub's object, and would carry every pruned field along.
    prune:
      - metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]

  - name: restore-labels
    description: Velero puts them on all that it restores, and a restore of the hub should change no copy.
    prune:
      - metadata.labels["velero.io/backup-name"]
      - metadata.labels["velero.io/restore-name"]
