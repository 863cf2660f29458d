# One object of each kind in hub.yaml, as every kind has watches of its own. $PUSH counts the rounds.
{apiVersion: v1, kind: ConfigMap, metadata: {name: sentinel, namespace: shop, annotations: {push: "$PUSH"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: sentinel, namespace: shop, annotations: {push: "$PUSH"}}}
---
{apiVersion: v1, kind: Service, metadata: {name: sentinel, namespace: shop, annotations: {push: "$PUSH"}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sentinel, annotations: {push: "$PUSH"}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sentinel, namespace: shop, annotations: {push: "$PUSH"}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: sentinel}
spec:
  resourceSelectors:
    - {apiVersion: v1, kind: ConfigMap, namespace: shop, name: sentinel}
    - {apiVersion: v1, kind: Secret, namespace: shop, name: sentinel}
    - {apiVersion: v1, kind: Service, namespace: shop, name: sentinel}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: sentinel}
    - {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: sentinel}
  placement: {clusterAffinity: {clusterNames: [member1, member2]}}
