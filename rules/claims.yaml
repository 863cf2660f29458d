# Which policy claims an object.
#
# A decision is yes when some rule allows and none denies. `claim` is evaluated for
# each policy that selects the object, and for the claiming policy, whose claim lasts
# until the answer is no or another policy preempts it.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: claim-selected
    description: A policy may claim what it selects, for as long as it selects it.
    when: policy.specificity > 0
    claim: allow

  - name: deleted-policies
    description: A policy's claims end when its deletion starts, not when its finalizers end.
    when: has(policy.metadata.deletionTimestamp)
    claim: deny

  - name: system-namespaces
    description: Objects in kube-system and the other system namespaces describe the hub itself, unless they are of a release that a cluster-wide policy names.
    variables:
      - name: ofNamedRelease
        expression: policy.kind == 'ClusterPropagationPolicy' && 'tenure.dev/application' in policy.metadata.annotations && app.release
    when: object.metadata.namespace.startsWith('kube-') && !variables.ofNamedRelease
    claim: deny

  - name: system-namespace-objects
    description: Every member has those namespaces of its own.
    match: {apiGroups: [""], kinds: [Namespace]}
    when: object.metadata.name.startsWith('kube-')
    claim: deny

  - name: events
    description: An Event tells what happened on the hub, which is not true elsewhere.
    match: {apiGroups: ["", events.k8s.io], kinds: [Event]}
    claim: deny

  - name: leases
    description: A Lease is renewed every few seconds, and a copy would lock nothing.
    match: {apiGroups: [coordination.k8s.io], kinds: [Lease]}
    claim: deny

  - name: root-certificates
    description: Each cluster publishes its own, and with the hub's its pods could not reach their API server.
    match: {apiGroups: [""], kinds: [ConfigMap]}
    when: object.metadata.name == 'kube-root-ca.crt'
    claim: deny

  - name: claimed-elsewhere
    description: This label says that another controller propagates the object.
    when: "'resourcetemplate.karmada.io/claimed-by' in object.metadata.labels"
    claim: deny

  # Keys are compared in turn, higher first, and true is higher than false.
  # What is still equal goes to the alphabetically first name.
  - name: policy-order
    description: The namespace's own policies come first, then priority, then the more specific selector.
    rank:
      - policy.kind == 'PropagationPolicy'
      - policy.spec.priority
      - policy.specificity # 3 by name, 2 by labels, 1 by kind, 0.5 by labels on any kind

  # `preempt` is evaluated only for policies that outrank the claiming policy, best first.
  - name: preempt-cluster-wide
    description: A namespace can take its own objects back, at any priority.
    when: policy.kind == 'PropagationPolicy' && holder.kind == 'ClusterPropagationPolicy'
    preempt: allow

  - name: preempt-lower-priority
    description: Among policies of one kind, preemption needs a strictly higher priority.
    when: policy.kind == holder.kind && policy.spec.priority > holder.spec.priority
    preempt: allow

  - name: preempt-only-on-request
    description: Preemption can move a running workload, so a policy has to ask for it.
    when: policy.spec.preemption != 'Always'
    preempt: deny

  - name: preempt-only-by-name
    description: A broad selector must not take a whole namespace by accident.
    when: policy.specificity < 3
    preempt: deny
