apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A team is kept to the clusters of its pool
clusters: [member1, member2]
steps:
  - name: a namespace without the label goes anywhere
    rules: [rules.yaml]
    patch:
      - {apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: member1, labels: {example.com/pool: europe}}}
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
          placement: {clusterAffinity: {clusterNames: [member2]}}
    expect:
      - {cluster: member2, object: *early}
      - {cluster: member2, object: *squatter}

  - name: a typo in the label removes nothing
    patch:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {example.com/pool: eurpoe}}}
    expect:
      - {cluster: member1, object: *early}
      - {cluster: member2, object: *early}

  - name: with the label, what has a place in the pool leaves the other clusters
    patch:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {example.com/pool: europe}}}
    expect:
      - {cluster: member1, object: *early}
      - {cluster: member2, absent: *early}

  - name: a copy that its policy keeps outside gets no changes
    patch:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: squatter, namespace: team}, data: {version: "2"}}
    expect:
      - {cluster: member2, object: *squatter}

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
          placement: {clusterAffinity: {clusterNames: [member1, member2]}, clusterTolerations: [{operator: Exists}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: OverridePolicy
        metadata: {name: web, namespace: team}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
          overrideRules:
            - overriders: {labelsOverrider: [{operator: add, value: {example.com/pool: anywhere}}]}
    expect:
      - {cluster: member1, object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team}}}
      - {cluster: member1, object: *secret}
      - {cluster: member2, absent: *web}
      - {cluster: member2, absent: *secret}
      - {cluster: member2, object: *squatter}
      - object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web-deployment, namespace: team}}
        that: object.status.conditions.exists(c, c.message.contains('not sent to member2') && c.message.contains('kept to the pool europe'))
