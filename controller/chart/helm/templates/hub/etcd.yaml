{{- if .Values.hub.enabled }}
{{- $values := .Values.hub.etcd }}
{{- $self := include "tenure.hub.member" (list . "$(POD_NAME)") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-etcd" "etcd") | nindent 2 }}
spec:
  replicas: {{ include "tenure.replicas" (list . 3) }}
  serviceName: tenure-hub-etcd
  # No member is ready before a second one runs.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ include "tenure.hub.labels" "etcd" }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        {{- include "tenure.hub.claim" $values.storage | nindent 8 }}
  template:
    {{- include "tenure.hub.pod" (list . "etcd") | nindent 4 }}
      {{- include "tenure.hub.spread" (list "etcd" true) | nindent 6 }}
      volumes:
        - name: tls
          secret: {secretName: tenure-hub-etcd, defaultMode: 288}
      initContainers:
        - name: open-volume
          {{- include "tenure.hub.step" . | nindent 10 }}
          args: [hub, open-volume]
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
      containers:
        - name: etcd
          image: {{ toJson $values.image }}
          command: [/usr/local/bin/etcd]
          args:
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/etcd/etcd
            - --initial-cluster={{ include "tenure.hub.peers" . }}
            - --initial-cluster-token=tenure-hub
            - --initial-advertise-peer-urls=https://{{ $self }}:2380
            - --advertise-client-urls=https://{{ $self }}:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --client-cert-auth
            - --trusted-ca-file=/etc/tenure/tls/ca.crt
            - --cert-file=/etc/tenure/tls/tls.crt
            - --key-file=/etc/tenure/tls/tls.key
            - --peer-client-cert-auth
            - --peer-trusted-ca-file=/etc/tenure/tls/ca.crt
            - --peer-cert-file=/etc/tenure/tls/tls.crt
            - --peer-key-file=/etc/tenure/tls/tls.key
            - --peer-cert-allowed-cn=etcd
            - --tls-min-version=TLS1.3
            - --quota-backend-bytes=4294967296
            - --watch-progress-notify-interval=5s
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # Set to "existing" while a member with a new volume joins. A change of the pod would restart the other two.
            - name: ETCD_INITIAL_CLUSTER_STATE
              valueFrom: {configMapKeyRef: {name: tenure-hub-etcd, key: state, optional: true}}
            {{- include "tenure.hub.etcdctl" . | nindent 12 }}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          # There is no liveness probe: a member without a quorum gains nothing by a restart.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $values.resources | default dict | toJson }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
          {{- include "tenure.hub.confined" list | nindent 10 }}
---
# Gives each member its name, also before it is ready.
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-etcd" "etcd") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ include "tenure.hub.labels" "etcd" }}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
# Leads to any member that is ready. A snapshot is taken of one.
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-etcd-ready" "etcd") | nindent 2 }}
spec:
  selector: {{ include "tenure.hub.labels" "etcd" }}
  ports:
    - {name: client, port: 2379, targetPort: client}
---
{{ include "tenure.hub.budget" (list . "etcd") }}
{{- end }}
