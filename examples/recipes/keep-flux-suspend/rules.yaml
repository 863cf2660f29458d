apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # `managers` is empty while only Tenure has written the field, so the hub can
  # still suspend and resume the members where nobody has stepped in.
  - name: keep-flux-suspend
    description: Whoever runs flux suspend in a member is handling an incident, and must not be overruled.
    match:
      apiGroups: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io, source.toolkit.fluxcd.io]
    retain:
      - path: spec.suspend
        where: managers != []
