{{- if .Values.hub.enabled }}
{{- $values := .Values.hub.controllerManager }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tenure.hub.metadata" (list . "tenure-hub-controller-manager" "controller-manager") | nindent 2 }}
spec:
  replicas: {{ include "tenure.replicas" (list . $values.replicas) }}
  selector:
    matchLabels: {{ include "tenure.hub.labels" "controller-manager" }}
  template:
    {{- include "tenure.hub.pod" (list . "controller-manager") | nindent 4 }}
      {{- include "tenure.hub.spread" (list "controller-manager" false) | nindent 6 }}
      volumes:
        - name: hub
          secret: {secretName: tenure-hub-controller-manager, defaultMode: 288}
      containers:
        - name: controller-manager
          image: {{ toJson $values.image }}
          command: [/usr/local/bin/kube-controller-manager]
          args:
            - --kubeconfig=/etc/tenure/hub/kubeconfig
            - --controllers=namespace,garbagecollector,ttl-after-finished,clusterrole-aggregation
            - --use-service-account-credentials
            - --leader-elect
            - --profiling=false
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: https, containerPort: 10257}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 15
          resources: {{ $values.resources | default dict | toJson }}
          volumeMounts:
            - {name: hub, mountPath: /etc/tenure/hub, readOnly: true}
          {{- include "tenure.hub.confined" list | nindent 10 }}
{{- end }}
