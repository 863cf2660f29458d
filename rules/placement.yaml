# When a policy takes effect, where the object goes, and when it leaves.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # `activate` is asked while the binding differs from the policy, or is missing.
  - name: activate-at-once
    description: An ordinary policy reaches its objects as soon as it changes.
    when: policy.spec.?activationPreference.orValue('') != 'Lazy'
    activate: allow

  - name: activate-on-edit
    description: A Lazy policy waits for each object's next edit, so that its owner picks the moment.
    when: edited
    activate: allow

  - name: place-selected
    description: The object goes to every cluster that is wanted and can take it, also one labelled later.
    when: selected && tolerated && ready
    place: allow

  # `evict` is asked only of a cluster that has the object and where `place`
  # says no, or while nobody holds the object (`policy` is then null). With no
  # rule that allows, the object stays: neither an outage nor a slip in a
  # cluster's labels takes a workload away.
  - name: evict-on-new-placement
    description: Whoever changes a placement means to leave the clusters that it no longer selects.
    when: placementChanged && !selected
    evict: allow

  - name: evict-when-following
    description: A policy can ask for its objects to follow the clusters' labels both ways.
    when: >-
      !selected && policy != null &&
      policy.metadata.annotations[?'tenure.dev/placement'].orValue('') == 'follow'
    evict: allow

  # `delete` is asked as a Work goes. With a no, the copy is let go: it stays in
  # the member, without Tenure's marks.
  - name: delete-copies
    description: A copy goes with its Work.
    delete: allow

  - name: preserve-on-request
    description: The policy has set preserveResourcesOnDeletion.
    when: preserve
    delete: deny

  - name: preserve-on-unjoin
    description: A cluster that leaves the fleet keeps running what it runs.
    when: unjoining
    delete: deny
