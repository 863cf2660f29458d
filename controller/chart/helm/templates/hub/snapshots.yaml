{{- if .Values.hub.enabled }}
{{- $values := .Values.hub.snapshots }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-snapshot" "snapshot") | nindent 2 }}
spec:
  schedule: {{ toJson $values.schedule }}
  suspend: {{ not (empty .Values.hub.restore.snapshot) }}
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels: {{ include "tenure.hub.labels" "snapshot" }}
    spec:
      # One that hangs would hold up all later ones.
      activeDeadlineSeconds: 1800
      template:
        {{- include "tenure.hub.pod" (list . "snapshot") | nindent 8 }}
          restartPolicy: Never
          volumes:
            - name: tls
              secret: {secretName: tenure-hub-snapshots, defaultMode: 288}
            - name: work
              emptyDir: {}
          initContainers:
            - name: save
              image: {{ toJson .Values.hub.etcd.image }}
              command: [/usr/local/bin/etcdctl]
              args: ["--endpoints=https://tenure-hub-etcd-ready.{{ .Release.Namespace }}.svc:2379", snapshot, save, /work/snapshot.db]
              env:
                {{- include "tenure.hub.etcdctl" . | nindent 16 }}
              resources:
                requests: {cpu: 10m, memory: 64Mi}
              volumeMounts:
                - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
                - {name: work, mountPath: /work}
              {{- include "tenure.hub.confined" list | nindent 14 }}
          containers:
            - name: add
              {{- include "tenure.hub.step" . | nindent 14 }}
              args: [hub, snapshots, add, /work/snapshot.db, "--server=https://tenure-hub-snapshots.{{ .Release.Namespace }}.svc"]
              volumeMounts:
                - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
                - {name: work, mountPath: /work, readOnly: true}
---
# This pod has the snapshots' volume, and serves it to the Jobs on other nodes.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-snapshots" "snapshots") | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ include "tenure.hub.labels" "snapshots" }}
  template:
    {{- include "tenure.hub.pod" (list . "snapshots") | nindent 4 }}
      volumes:
        - name: tls
          secret: {secretName: tenure-hub-snapshots, defaultMode: 288}
        - name: snapshots
          persistentVolumeClaim: {claimName: tenure-hub-snapshots}
      containers:
        - name: snapshots
          {{- include "tenure.hub.step" . | nindent 10 }}
          args:
            - hub
            - keep-snapshots
            - --keep={{ int $values.keep }}
            - --keep-daily={{ int $values.keepDaily }}
            - {{ print "--size=" $values.storage.size | toJson }}
          ports:
            - {name: https, containerPort: 8443}
          startupProbe:
            tcpSocket: {port: https}
            periodSeconds: 2
            failureThreshold: 30
          volumeMounts:
            - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
            - {name: snapshots, mountPath: /var/lib/snapshots}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-snapshots" "snapshots") | nindent 2 }}
spec:
  selector: {{ include "tenure.hub.labels" "snapshots" }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-snapshots" "snapshots") | nindent 2 }}
  annotations:
    {{- include "tenure.keep" . | nindent 4 }}
spec:
  {{- include "tenure.hub.claim" $values.storage | nindent 2 }}
{{- end }}
