# For a hub whose admission plugins cannot be switched off. Give each webhook, or
# admission policy, that is meant for the members a condition that never holds:
#
#   matchConditions: [{name: not-on-the-hub, expression: "false"}]
#
# Apply these rules first, or the members get the condition too.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: webhooks-only-in-members
    description: The condition keeps the hub from calling a webhook whose pods run only in the members.
    match:
      apiGroups: [admissionregistration.k8s.io]
      kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
    prune:
      - webhooks[name=*].matchConditions[name=not-on-the-hub]

  - name: admission-policies-only-in-members
    description: The condition keeps the hub from judging templates by a policy that is meant for the members.
    match:
      apiGroups: [admissionregistration.k8s.io]
      kinds: [MutatingAdmissionPolicy, ValidatingAdmissionPolicy]
    prune:
      - spec.matchConditions[name=not-on-the-hub]
