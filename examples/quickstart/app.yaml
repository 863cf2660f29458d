# A Deployment exported from a cluster, with the annotations that it picked up there.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    deployment.kubernetes.io/revision: "7"
    argocd.argoproj.io/tracking-id: shop:apps/Deployment:default/web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: nginx:1.27
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  clusterIP: 10.96.0.17
  selector: {app: web}
  ports:
    - port: 80
