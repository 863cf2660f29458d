# One application, with every kind that a built-in rule or Karmada's own Retain
# knows. NAME is filled in, and each object gets the label suite: apps.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  namespace: apps
  annotations: {example.com/note: hub, kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: NAME, namespace: apps}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME, namespace: apps}
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: v1
kind: Pod
metadata: {name: NAME, namespace: apps}
spec: {containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: v1
kind: Service
metadata: {name: NAME, namespace: apps}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: NAME}, ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME, namespace: apps}
---
apiVersion: v1
kind: Secret
metadata: {name: NAME, namespace: apps, annotations: {kubernetes.io/service-account.name: NAME}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: NAME, namespace: apps, annotations: {volume.kubernetes.io/storage-provisioner: example.com/disk}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAME}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: NAME}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME, labels: {aggregate: "true"}}
rules: [{apiGroups: [example.com], resources: [NAME], verbs: [get]}]
