# With this rule, deleting a policy deletes its workloads from every member.
# To replace a policy, create the new one first.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: remove-unclaimed
    description: What no policy claims should run nowhere.
    when: policy == null
    evict: allow
