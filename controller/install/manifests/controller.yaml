# The pods of the controller, an agent or another program: on the hub, or on another cluster with a kubeconfig for the hub.
{{- if .Hosted}}
apiVersion: v1
kind: Secret
metadata:
  name: {{.Name}}-hub
  namespace: tenure-system
data:
  kubeconfig: {{json .Kubeconfig}}
---
{{- end}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{.Name}}
  namespace: tenure-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: {{.Command}}{{with .Agent}}, app.kubernetes.io/instance: {{json .}}{{end}}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: {{.Command}}{{with .Agent}}, app.kubernetes.io/instance: {{json .}}{{end}}}
      {{- if .Hosted}}
      annotations:
        # A running pod reads a new token, but not a new kubeconfig.
        tenure.dev/kubeconfig-hash: {{json (hash .Kubeconfig)}}
      {{- end}}
    spec:
      {{- if .Agent}}
      serviceAccountName: {{.Name}}
      automountServiceAccountToken: true
      {{- else if .Hosted}}
      serviceAccountName: {{.Name}}-hub
      automountServiceAccountToken: true
      {{- else}}
      serviceAccountName: {{.Name}}
      {{- end}}
      {{- if .Mounts}}
      volumes:
        {{- range $name, $secret := .Mounts}}
        - name: {{$name}}
          secret: {secretName: {{json $secret}}}
        {{- end}}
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
            matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: {{.Command}}{{with .Agent}}, app.kubernetes.io/instance: {{json .}}{{end}}}
      containers:
        - name: {{.Command}}
          image: {{json .Image}}
          args:
            - {{.Command}}
            {{- with .Agent}}
            - {{json .}}
            {{- end}}
            - --leader-elect
            {{- if and .Hosted (not .Agent)}}
            - --token-secret={{.Name}}-hub
            {{- end}}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- with .Program}}{{range .Args}}
            - {{json .}}
            {{- end}}{{end}}
          {{- if .Hosted}}
          env:
            - {name: KUBECONFIG, value: /etc/tenure/hub/kubeconfig}
          {{- end}}
          {{- if .Mounts}}
          volumeMounts:
            {{- range $name, $_ := .Mounts}}
            - {name: {{$name}}, mountPath: /etc/tenure/{{$name}}, readOnly: true}
            {{- end}}
          {{- end}}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
            {{- with and .Program .Program.WebhookPort}}
            - {name: webhooks, containerPort: {{.}}}
            {{- end}}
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
  name: {{.Name}}
  namespace: tenure-system
spec:
  maxUnavailable: 1
  {{- if not .NoEvictionPolicy}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end}}
  selector:
    matchLabels: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: {{.Command}}{{with .Agent}}, app.kubernetes.io/instance: {{json .}}{{end}}}
{{- if and .Program .Program.WebhookPort}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{.Name}}
  namespace: tenure-system
spec:
  selector: {app.kubernetes.io/name: tenure, app.kubernetes.io/component: {{.Command}}}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
{{- end}}
