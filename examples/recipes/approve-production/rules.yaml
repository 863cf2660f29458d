apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # To approve: kubectl annotate propagationpolicy NAME --overwrite example.com/approved=VERSION
  # The approval is on the policy, since one on the template would itself be a change to roll out.
  - name: production-needs-approval
    description: Production gets a version once a person has named it on the policy.
    when: >-
      cluster.metadata.labels[?'env'].orValue('') == 'prod' && 'app.kubernetes.io/version' in object.metadata.labels &&
      object.metadata.labels['app.kubernetes.io/version'] != policy.metadata.annotations[?'example.com/approved'].orValue('')
    dispatch: deny
