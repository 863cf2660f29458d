# The controller's pods: on the hub, or on a host cluster with a kubeconfig for the hub.
{{- if .Hosted}}
apiVersion: v1
kind: Secret
metadata:
  name: tenure-hub
  namespace: tenure-system
data:
  kubeconfig: {{json .Kubeconfig}}
  token: {{json .Token}}
---
{{- end}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure
  namespace: tenure-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: controller}
      {{- if .Hosted}}
      annotations:
        # A running pod reads a new token, but not a new kubeconfig.
        tenure.dev/kubeconfig-hash: {{json (hash .Kubeconfig)}}
      {{- end}}
    spec:
      {{- if .Hosted}}
      automountServiceAccountToken: false
      volumes:
        - name: hub
          secret: {secretName: tenure-hub}
      {{- else}}
      serviceAccountName: tenure
      {{- end}}
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: controller}
      containers:
        - name: controller
          image: {{json .Image}}
          args:
            - controller
            - --leader-elect
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
          {{- if .Hosted}}
          env:
            - {name: KUBECONFIG, value: /etc/tenure/hub/kubeconfig}
          volumeMounts:
            - {name: hub, mountPath: /etc/tenure/hub, readOnly: true}
          {{- end}}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          # No memory limit: the need grows with the hub.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure
  namespace: tenure-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: controller}
