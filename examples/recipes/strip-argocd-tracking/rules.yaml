# Rules as a hub reads them: kubectl apply -f this file.
apiVersion: v1
kind: ConfigMap
metadata:
  name: strip-argocd-tracking
  namespace: tenure-system
  labels:
    tenure.dev/rules: "true"
data:
  rules.yaml: |
    apiVersion: tenure.dev/v1alpha1
    kind: RuleSet
    rules:
      - name: strip-argocd-tracking
        description: An Argo CD that watches a member would take the copy for its own, and prune it.
        prune:
          - metadata.annotations["argocd.argoproj.io/tracking-id"]
          - metadata.annotations["argocd.argoproj.io/installation-id"]
          - metadata.labels["argocd.argoproj.io/instance"]
