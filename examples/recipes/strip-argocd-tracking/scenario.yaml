apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Argo CD's tracking keys stay on the hub
steps:
  - name: without the rule, they are sent
    apply:
      - &tracked
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          labels: {app: shop, argocd.argoproj.io/instance: shop}
          annotations:
            argocd.argoproj.io/tracking-id: shop:/ConfigMap:default/settings
            argocd.argoproj.io/installation-id: hub
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: settings}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: settings}]
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - {cluster: member1, object: *tracked}

  - name: the rule takes them off the copy, and nothing else
    rules: [rules.yaml]
    expect:
      - object: *tracked
      - cluster: member1
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: settings
            labels: {app: shop, argocd.argoproj.io/instance: null}
            annotations:
              argocd.argoproj.io/tracking-id: null
              argocd.argoproj.io/installation-id: null
