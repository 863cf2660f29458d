apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A custom workload is divided
clusters: [member1, member2]
steps:
  - name: the hub serves the kind
    apply:
      - &crd
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: workers.example.com}
        spec:
          group: example.com
          names: {kind: Worker, plural: workers}
          scope: Namespaced
          versions:
            - name: v1alpha1
              served: true
              storage: true
              schema:
                openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {name: so does member1, cluster: member1, apply: [*crd]}
  - {name: so does member2, cluster: member2, apply: [*crd]}

  - name: without the rule, each member gets all the replicas
    apply:
      - &whole
        apiVersion: example.com/v1alpha1
        kind: Worker
        metadata: {name: web}
        spec:
          replicas: 6
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: "nginx:1.27"}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: example.com/v1alpha1, kind: Worker, name: web}]
          placement:
            replicaScheduling:
              replicaSchedulingType: Divided
              replicaDivisionPreference: Weighted
              weightPreference:
                staticWeightList:
                  - {targetCluster: {clusterNames: [member1]}, weight: 2}
                  - {targetCluster: {clusterNames: [member2]}, weight: 1}
    expect:
      - {cluster: member1, object: *whole}
      - {cluster: member2, object: *whole}

  - name: with it, they share them two to one
    rules: [rules.yaml]
    expect:
      - cluster: member1
        object: {apiVersion: example.com/v1alpha1, kind: Worker, metadata: {name: web}, spec: {replicas: 4}}
      - cluster: member2
        object: {apiVersion: example.com/v1alpha1, kind: Worker, metadata: {name: web}, spec: {replicas: 2}}
