# For diff and explain to show: a policy that takes the quickstart's Deployment, and out of member1.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: takeover}
spec:
  priority: 10
  preemption: Always
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  placement: {clusterAffinity: {clusterNames: [member2]}}
