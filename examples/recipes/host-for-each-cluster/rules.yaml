apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  # `value` is null for an Ingress rule that has no host.
  - name: host-for-each-cluster
    description: Each cluster answers under a name of its own, so shop.fleet.example.com becomes shop.member1.example.com.
    match: {apiGroups: [networking.k8s.io], kinds: [Ingress]}
    set:
      - path: spec.rules[*].host
        where: &ours value != null && value.endsWith('.fleet.example.com')
        to: &own value.replace('.fleet.example.com', '.' + cluster.metadata.name + '.example.com')
      - path: spec.tls[*].hosts[*]
        where: *ours
        to: *own
