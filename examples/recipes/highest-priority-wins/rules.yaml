# The policy of the highest priority holds an object, whatever its kind and
# whenever it came. A new policy can then move running workloads at once.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # A built-in rule's name replaces that rule.
  - name: policy-order
    description: Priority comes first, and only then the policy's kind.
    rank:
      - policy.spec.priority
      - policy.kind == 'PropagationPolicy'
      - policy.specificity

  - name: preempt-lower-priority
    description: A higher priority takes the object, from a policy of either kind.
    when: policy.spec.priority > holder.spec.priority
    preempt: allow

  - {name: preempt-cluster-wide, disabled: true}
  - {name: preempt-only-on-request, disabled: true}
  - {name: preempt-only-by-name, disabled: true}
