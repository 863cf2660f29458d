# One application. NAME is filled in.
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: apps, labels: {place: everywhere}, annotations: {example.com/note: hub}}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
        - name: app
          image: example.com/app:v1
          envFrom: [{configMapRef: {name: NAME}}, {secretRef: {name: NAME}}]
          resources: {requests: {cpu: "0.5"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, namespace: apps}, data: {stays: "1", goes: "1"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME, namespace: apps}, data: {key: c2VjcmV0}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME, namespace: apps}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME, namespace: apps}, spec: {type: NodePort, selector: {app: NAME}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME-weighted, namespace: apps, labels: {place: weighted}}
spec:
  replicas: 3
  selector: {matchLabels: {app: NAME-weighted}}
  template:
    metadata: {labels: {app: NAME-weighted}}
    spec: {containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: NAME, namespace: apps}
spec:
  replicas: 3
  selector: {matchLabels: {app: NAME-dynamic}}
  template:
    metadata: {labels: {app: NAME-dynamic}}
    spec: {containers: [{name: app, image: example.com/app:v1, resources: {requests: {cpu: 1}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME-spread, namespace: apps, labels: {place: spread}}
spec:
  replicas: 1
  selector: {matchLabels: {app: NAME-spread}}
  template:
    metadata: {labels: {app: NAME-spread}}
    spec: {containers: [{name: app, image: example.com/app:v1, envFrom: [{configMapRef: {name: NAME-spread}}]}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME-spread, namespace: apps}, data: {key: "1"}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME, namespace: apps, labels: {app: NAME}}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: example.com/app:v1}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME, labels: {place: everywhere}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: NAME, namespace: apps}, spec: {size: 1, colour: red}}
