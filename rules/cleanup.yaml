# Which marks are removed from a template and its binding when a claim ends or moves.
#
# `policy` is the claiming policy, or null if there is none. No rule can remove the
# claiming policy's marks.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: cleanup-namespaced
    description: Marks that outlive a PropagationPolicy's claim would name the wrong policy.
    when: policy == null || policy.kind != 'PropagationPolicy'
    cleanup:
      - metadata.labels["propagationpolicy.karmada.io/permanent-id"]
      - metadata.annotations["propagationpolicy.karmada.io/name"]
      - metadata.annotations["propagationpolicy.karmada.io/namespace"]

  - name: cleanup-cluster-wide
    description: The same for a ClusterPropagationPolicy, which is most often the one preempted.
    when: policy == null || policy.kind != 'ClusterPropagationPolicy'
    cleanup:
      - metadata.labels["clusterpropagationpolicy.karmada.io/permanent-id"]
      - metadata.annotations["clusterpropagationpolicy.karmada.io/name"]
