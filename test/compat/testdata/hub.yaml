# What the released controller is given. Each template is named after its case.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
# It is older than its Lazy policy, and so gets no binding.
{apiVersion: v1, kind: ConfigMap, metadata: {name: lazy-unbound, namespace: shop}, data: {key: "1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: lazy-bound, namespace: shop}, data: {key: "1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, namespace: shop}, data: {key: "1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: let-go, namespace: shop}, data: {key: "1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: preserved, namespace: shop}, data: {key: "1"}}
---
# The stored rule prunes its label.
{apiVersion: v1, kind: ConfigMap, metadata: {name: pruned, namespace: shop, labels: {internal: x}}, data: {key: "1"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: duplicated, namespace: shop}, stringData: {key: "1"}}
---
{apiVersion: v1, kind: Service, metadata: {name: duplicated, namespace: shop}, spec: {type: NodePort, ports: [{port: 80}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cluster-scoped}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: divided, namespace: shop}
spec:
  replicas: 7
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    # A server stores this request as 500m.
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: "0.5"}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: duplicated, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: retained, namespace: shop, labels: {resourcetemplate.karmada.io/retain-replicas: "true"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: divided, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: divided}]
  placement:
    clusterAffinity: {clusterNames: [member1, member2]}
    replicaScheduling:
      replicaSchedulingType: Divided
      weightPreference:
        staticWeightList:
          - {targetCluster: {clusterNames: [member1]}, weight: 2}
          - {targetCluster: {clusterNames: [member2]}, weight: 1}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: duplicated, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: duplicated}
    - {apiVersion: apps/v1, kind: Deployment, name: retained}
    - {apiVersion: v1, kind: Service, name: duplicated}
    - {apiVersion: v1, kind: Secret, name: duplicated}
    - {apiVersion: v1, kind: ConfigMap, name: pruned}
  placement: {clusterAffinity: {clusterNames: [member1, member2]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: cluster-scoped}
spec:
  resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: cluster-scoped}]
  placement: {clusterAffinity: {clusterNames: [member1, member2]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: lazy-unbound, namespace: shop}
spec:
  activationPreference: Lazy
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: lazy-unbound}]
  placement: {clusterAffinity: {clusterNames: [member1]}}
---
# It becomes Lazy, and names member2, once there is a binding.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: lazy-bound, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: lazy-bound}]
  placement: {clusterAffinity: {clusterNames: [member1]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: frozen, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: frozen}]
  placement: {clusterAffinity: {clusterNames: [member1]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: preserved, namespace: shop}
spec:
  preserveResourcesOnDeletion: true
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: let-go}, {apiVersion: v1, kind: ConfigMap, name: preserved}]
  placement: {clusterAffinity: {clusterNames: [member1]}}
