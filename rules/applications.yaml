# Which objects are one application, and what they do together.
#
# `application` gives a name. With a slash it is a release's, and says which namespace that has, if any.
# Without one it counts within the object's namespace. Stages are in rollouts.yaml, and the end of a move in moves.yaml.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  - name: labels
    expression: object.metadata.labels
  - name: annotations
    expression: object.metadata.annotations
  # The application that the policy is for, if it is for one.
  - name: named
    expression: policy.metadata.annotations[?'tenure.dev/application'].orValue('')
  - name: isHook
    expression: "'helm.sh/hook' in variables.annotations"
rules:
  - name: name-applications
    description: An object belongs to the release that has installed it; else to its policy, if that selects it by name or whatever its kind.
    variables:
      # Under a policy for one application, all its objects are one, whatever namespace their marks give.
      - name: anywhere
        expression: "variables.named != '' ? '/' : ''"
      - name: helm
        expression: >-
          variables.annotations[?'meta.helm.sh/release-name'].optMap(name,
            (variables.named != '' ? '' : variables.annotations[?'meta.helm.sh/release-namespace'].orValue('')) + '/' + name)
      - name: instance
        expression: variables.labels[?'app.kubernetes.io/instance'].optMap(name, variables.anywhere + name)
      - name: argo
        expression: variables.annotations[?'argocd.argoproj.io/tracking-id'].optMap(id, '/' + id.split(':')[0])
      - name: flux
        expression: >-
          variables.labels[?'kustomize.toolkit.fluxcd.io/name'].optMap(name,
            (variables.named != '' ? '' : variables.labels[?'kustomize.toolkit.fluxcd.io/namespace'].orValue('')) + '/' + name)
    application:
      - variables.helm.orValue('')
      - variables.instance.orValue('')
      - variables.argo.orValue('')
      - variables.flux.orValue('')
      - "policy.specificity == 3 && variables.named != '' ? '/' + variables.named : ''"
      - "policy.specificity == 3 || policy.specificity == 0.5 ? policy.metadata.name : ''"

  - name: only-the-named-application
    description: A policy with the annotation tenure.dev/application claims nothing else.
    when: variables.named != '' && policy.specificity > 0 && app.name != variables.named
    claim: deny
    message: "'the policy is for the application ' + variables.named"

  - name: bundle-objects
    description: An object is released with its application.
    bundle: allow

  - name: hooks-go-by-themselves
    description: Helm and Argo CD wait for a hook before or after the release, so it cannot wait for the release in turn.
    when: variables.isHook || 'argocd.argoproj.io/hook' in variables.annotations
    bundle: deny

  - name: leave-with-the-application
    description: A failover or a drain of one object takes all of its application.
    when: applicationLeftFor.exists(reason, reason in ['Outage', 'Tainted', 'Unhealthy', 'Drain'])
    place: deny
    reason: Application

  - name: evict-with-the-application
    description: The object follows its application, if some other cluster can have it.
    when: "'Application' in deniedFor && hasDestination"
    evict: allow
    reason: Application

  - name: stay-with-the-data
    description: A drain leaves the rest of an application with the part that has data.
    variables:
      - name: onlyDrained
        expression: selected && ready && deniedFor == ['Drain']
    when: >-
      variables.onlyDrained && !taints.exists(t, t.key == 'tenure.dev/drain' && t.value == 'without-data') && app.here.data
    evict: deny
    message: "'another object of its application has data there'"

  - name: autoscalers
    description: An autoscaler manages the count of its target.
    match: {apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}
    scales:
      - object.?spec.?scaleTargetRef.optMap(target, target.?kind.orValue('') + '/' + target.?name.orValue('')).orValue('')

  - name: divide-counts
    description: A Divided placement shares a workload's replicas out.
    divide: allow

  - name: leave-counts-to-autoscalers
    description: The hub's default of 1 is not what the workload needs, so each cluster runs it, and scales it by itself.
    when: defaulted && autoscaled
    divide: deny
