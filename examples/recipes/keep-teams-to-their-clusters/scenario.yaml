apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A team is kept to the clusters of its pool
clusters: [eu, us]
steps:
  - name: a namespace without the label goes anywhere
    rules: [rules.yaml]
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: eu, labels: {example.com/pool: europe}}}
    apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team}}
      - &early {apiVersion: v1, kind: ConfigMap, metadata: {name: early, namespace: team}, data: {version: "1"}}
      - &squatter {apiVersion: v1, kind: ConfigMap, metadata: {name: squatter, namespace: team}, data: {version: "1"}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: early, namespace: team}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: early}]
          placement: {}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: squatter, namespace: team}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: squatter}]
          placement: {clusterAffinity: {clusterNames: [us]}}
    expect:
      - {cluster: us, object: *early}
      - {cluster: us, object: *squatter}

  - name: a typo in the label removes nothing
    patch:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {example.com/pool: eurpoe}}}
    expect:
      - {cluster: eu, object: *early}
      - {cluster: us, object: *early}

  - name: with the label, what has a place in the pool leaves the other clusters
    patch:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {example.com/pool: europe}}}
    expect:
      - {cluster: eu, object: *early}
      - {cluster: us, absent: *early}

  - name: a copy that its policy keeps outside gets no changes
    patch:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: squatter, namespace: team}, data: {version: "2"}}
    expect:
      - {cluster: us, object: *squatter}

  - name: neither a policy, a label of the object, an override nor a dependency gets out
    apply:
      - &secret {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: team}}
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: team, labels: {example.com/pool: ""}}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: web, image: "nginx:1.27", envFrom: [{secretRef: {name: key}}, {configMapRef: {name: squatter}}]}]
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web, namespace: team}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          propagateDeps: true
          placement: {clusterAffinity: {clusterNames: [eu, us]}, clusterTolerations: [{operator: Exists}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: OverridePolicy
        metadata: {name: web, namespace: team}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          overrideRules:
            - overriders: {labelsOverrider: [{operator: add, value: {example.com/pool: anywhere}}]}
    expect:
      - {cluster: eu, object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team}}}
      - {cluster: eu, object: *secret}
      - {cluster: us, absent: *web}
      - {cluster: us, absent: *secret}
      - {cluster: us, object: *squatter}
      - object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web-deployment, namespace: team}}
        that: object.status.conditions.exists(c, c.message.contains('not sent to us') && c.message.contains('kept to the pool europe'))
