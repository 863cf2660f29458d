{{- define "tenure.hub.apiServerConfig" -}}
audit.yaml: |
  apiVersion: audit.k8s.io/v1
  kind: Policy
  rules:
    {{- toYaml .auditRules | nindent 4 }}
authentication.yaml: |
  apiVersion: apiserver.config.k8s.io/v1
  kind: AuthenticationConfiguration
  anonymous:
    enabled: true
    conditions: [{path: /livez}, {path: /readyz}]
  jwt: {{ .jwt | default list | toJson }}
{{- end }}

{{- if .Values.hub.enabled }}
{{- $values := .Values.hub.apiServer }}
{{- $config := include "tenure.hub.apiServerConfig" $values }}
{{- $etcd := list }}
{{- range until 3 }}
  {{- $etcd = append $etcd (printf "https://%s:2379" (include "tenure.hub.member" (list $ (print "tenure-hub-etcd-" .)))) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-apiserver" "apiserver") | nindent 2 }}
data:
  {{- $config | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-apiserver" "apiserver") | nindent 2 }}
spec:
  replicas: {{ include "tenure.replicas" (list . $values.replicas) }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "tenure.hub.labels" "apiserver" }}
  template:
    {{- include "tenure.hub.pod" (list . "apiserver") | nindent 4 }}
      {{- include "tenure.hub.spread" (list "apiserver" false) | nindent 6 }}
      terminationGracePeriodSeconds: 75
      volumes:
        - name: tls
          secret: {secretName: tenure-hub-apiserver, defaultMode: 288}
        - name: etcd
          secret: {secretName: tenure-hub-apiserver-etcd, defaultMode: 288}
        - name: config
          configMap: {name: tenure-hub-apiserver}
      containers:
        - name: apiserver
          image: {{ toJson $values.image }}
          command: [/usr/local/bin/kube-apiserver]
          args:
            # A hub stores what is meant for the members, and does not act on it.
            - --disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,MutatingAdmissionPolicy,ValidatingAdmissionPolicy
            - --disable-admission-plugins=ResourceQuota,LimitRanger,ServiceAccount,Priority,RuntimeClass,DefaultTolerationSeconds
            - --disable-admission-plugins=DefaultStorageClass,DefaultIngressClass,StorageObjectInUseProtection,PersistentVolumeClaimResize
            - --allow-privileged
            - --service-cluster-ip-range=10.96.0.0/12,fd00:10:96::/112
            - --endpoint-reconciler-type=none
            - --advertise-address=$(POD_IP)
            - --secure-port=6443
            - --tls-cert-file=/etc/tenure/tls/tls.crt
            - --tls-private-key-file=/etc/tenure/tls/tls.key
            - --client-ca-file=/etc/tenure/tls/ca.crt
            - --authentication-config=/etc/tenure/config/authentication.yaml
            - --authorization-mode=RBAC
            # The issuer names no namespace, so tokens still work on a hub that is restored into another.
            - --service-account-issuer=https://tenure-hub
            - --service-account-key-file=/etc/tenure/tls/accounts.key
            - --service-account-signing-key-file=/etc/tenure/tls/accounts.key
            - --etcd-servers={{ join "," $etcd }}
            - --etcd-cafile=/etc/tenure/etcd/ca.crt
            - --etcd-certfile=/etc/tenure/etcd/tls.crt
            - --etcd-keyfile=/etc/tenure/etcd/tls.key
            - --encryption-provider-config=/etc/tenure/tls/encryption.yaml
            - --audit-policy-file=/etc/tenure/config/audit.yaml
            - --audit-log-path=-
            - --profiling=false
            # It serves until the Service has dropped it, and then ends its watches.
            - --shutdown-delay-duration=5s
            - --shutdown-send-retry-after
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # The audit policy is read only at a start.
            - {name: CONFIG_HASH, value: {{ sha256sum $config | trunc 16 | toJson }}}
          ports:
            - {name: https, containerPort: 6443}
          # A restart does not bring etcd back.
          startupProbe:
            httpGet: {path: "/livez?exclude=etcd", port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: "/livez?exclude=etcd", port: https, scheme: HTTPS}
            timeoutSeconds: 15
            failureThreshold: 8
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 15
          resources: {{ $values.resources | default dict | toJson }}
          volumeMounts:
            - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
            - {name: etcd, mountPath: /etc/tenure/etcd, readOnly: true}
            - {name: config, mountPath: /etc/tenure/config, readOnly: true}
          # The image's binary has this capability as a file attribute, and Linux does not run it without.
          {{- include "tenure.hub.confined" (list "NET_BIND_SERVICE") | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub" "apiserver") | nindent 2 }}
  {{- with .Values.hub.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.hub.service.type }}
  {{- with .Values.hub.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector: {{ include "tenure.hub.labels" "apiserver" }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
{{ include "tenure.hub.budget" (list . "apiserver") }}
{{- end }}
