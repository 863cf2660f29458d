# Claims and volumes, which each member binds for itself.
#
# `retain` sends the hub's value only until the member has one of its own.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: volume-binding-annotations
    description: They record how far binding got on the hub, and would mislead the member's binder.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim, PersistentVolume]}
    prune:
      - metadata.annotations["pv.kubernetes.io/bind-completed"]
      - metadata.annotations["pv.kubernetes.io/bound-by-controller"]
      - metadata.annotations["volume.kubernetes.io/selected-node"]
      - metadata.annotations["volume.kubernetes.io/storage-provisioner"]
      - metadata.annotations["volume.beta.kubernetes.io/storage-provisioner"]

  - name: hub-bound-volume
    description: What the hub's binder chose is not in the member; what a user chose is sent.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim, PersistentVolume]}
    when: "'pv.kubernetes.io/bound-by-controller' in object.metadata.annotations"
    prune:
      - spec.volumeName
      - spec.claimRef

  - name: pv-claim-uid
    description: The member's claim of that name has another UID, and the volume would count as released.
    match: {apiGroups: [""], kinds: [PersistentVolume]}
    prune:
      - spec.claimRef.uid
      - spec.claimRef.resourceVersion

  - name: pvc-volume
    description: Once the member has bound a claim, its volume cannot change.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim]}
    retain:
      - spec.volumeName

  - name: pv-claim
    description: Once the member has bound a volume, rewriting its claim would unbind it.
    match: {apiGroups: [""], kinds: [PersistentVolume]}
    retain:
      - spec.claimRef
