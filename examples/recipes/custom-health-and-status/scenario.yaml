apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A custom kind has its health and its status on the hub
clusters: [member1, member2]
steps:
  - name: the hub serves the kind, with the status subresource
    rules: [rules.yaml]
    apply:
      - &crd
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: databases.example.com}
        spec:
          group: example.com
          names: {kind: Database, plural: databases}
          scope: Namespaced
          versions:
            - name: v1
              served: true
              storage: true
              subresources: {status: {}}
              schema:
                openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {name: so does member1, cluster: member1, apply: [*crd]}
  - {name: so does member2, cluster: member2, apply: [*crd]}

  - name: a Database goes to both members
    apply:
      - &orders {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, spec: {size: 10Gi}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: orders}
        spec:
          resourceSelectors: [{apiVersion: example.com/v1, kind: Database}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - {cluster: member1, object: *orders}
      - {cluster: member2, object: *orders}

  - name: it runs in one
    cluster: member1
    patch:
      - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {phase: Running, connections: 7}}

  - name: it fails in the other, and so on the hub
    cluster: member2
    patch:
      - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {phase: Failed}}
    expect:
      - object: {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {phase: Failed, connections: 7}}
      - object:
          apiVersion: work.karmada.io/v1alpha2
          kind: ResourceBinding
          metadata: {name: orders-database}
          status:
            aggregatedStatus: [{clusterName: member1, health: Healthy}, {clusterName: member2, health: Unhealthy}]

  - name: once it runs in both, it does on the hub
    cluster: member2
    patch:
      - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {phase: Running, connections: 5}}
    expect:
      - object: {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {phase: Running, connections: 12}}
      - object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: orders-database}}
        that: object.status.conditions.exists(c, c.type == 'Healthy' && c.status == 'True')
