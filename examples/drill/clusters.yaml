# Two regions. A real Cluster's status says how much room it has; in a file, you do.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: frankfurt}
spec: {region: eu}
status: {resourceSummary: {allocatable: {cpu: "12", memory: 48Gi}}}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: paris}
spec: {region: eu}
status: {resourceSummary: {allocatable: {cpu: "12", memory: 48Gi}}}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: ohio}
spec: {region: us}
status: {resourceSummary: {allocatable: {cpu: "8", memory: 32Gi}}}
