apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: never-delete-pvcs
    description: Data cannot be sent again. A Namespace is spared too, as it would take its claims along.
    match: {apiGroups: [""], kinds: [PersistentVolumeClaim, Namespace]}
    delete: deny
