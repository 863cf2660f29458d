# Label each Cluster with its region's registry, such as mirror=eu.registry.example.
# The rule changes pod templates, so the pods of those clusters restart.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
rules:
  - name: regional-mirror
    description: Pods pull from the registry in their own region.
    match: {apiGroups: [apps], kinds: [Deployment, StatefulSet, DaemonSet]}
    when: "'mirror' in cluster.metadata.labels"
    set:
      - path: spec.template.spec.containers[*].image
        where: &elsewhere "!value.startsWith(cluster.metadata.labels.mirror + '/')"
        to: &mirrored cluster.metadata.labels.mirror + '/' + value
      - path: spec.template.spec.initContainers[*].image
        where: *elsewhere
        to: *mirrored
