apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Flux stays suspended where somebody suspended it
clusters: [member1, member2]
steps:
  - name: the hub serves the kind
    apply:
      - &crd
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
        spec:
          group: kustomize.toolkit.fluxcd.io
          names: {kind: Kustomization, plural: kustomizations}
          scope: Namespaced
          versions:
            - name: v1
              served: true
              storage: true
              schema:
                openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {name: so does member1, cluster: member1, apply: [*crd]}
  - {name: so does member2, cluster: member2, apply: [*crd]}

  - name: a Kustomization runs in both members
    rules: [rules.yaml]
    apply:
      - &running
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: shop}
        spec: {suspend: false, interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: shop}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: shop}
        spec:
          resourceSelectors: [{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - {cluster: member1, object: *running}
      - {cluster: member2, object: *running}

  - name: it is suspended in one
    cluster: member1
    patch:
      - &suspended {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop}, spec: {suspend: true}}
    expect:
      - {cluster: member1, object: *suspended}

  - name: a change from the hub arrives, and does not resume it
    patch:
      - &faster {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop}, spec: {interval: 5m}}
    expect:
      - {cluster: member1, object: *faster}
      - {cluster: member1, object: *suspended}

  - name: the hub can still suspend the other
    patch: [*suspended]
    expect:
      - {cluster: member2, object: *suspended}
