apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {release: {{ .Release.Name }}}}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "{{ .Values.image }}"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, labels: {release: {{ .Release.Name }}}}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "{{ .Values.image }}"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, labels: {release: {{ .Release.Name }}}}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: app, image: "{{ .Values.image }}"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {release: {{ .Release.Name }}}}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {release: {{ .Release.Name }}}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-rollback"}
spec:
  backoffLimit: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: "migrate-{{ .Values.image }}"}]}
