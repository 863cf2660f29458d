{{- if and .Values.hub.enabled .Values.hub.restore.snapshot }}
{{- $values := .Values.hub.restore }}
{{- /* A Job cannot be changed, so other values make other Jobs. */}}
{{- $hash := list .Values .Chart.Version | toJson | sha256sum | trunc 8 }}
{{- range $i := until 3 }}
{{- $member := print "tenure-hub-etcd-" $i }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.hub.metadata" (list $ (printf "tenure-hub-restore-%d-%s" $i $hash) "restore") | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    {{- include "tenure.hub.pod" (list $ "restore") | nindent 4 }}
      restartPolicy: Never
      volumes:
        - name: tls
          secret: {secretName: tenure-hub-snapshots, defaultMode: 288}
        - name: data
          persistentVolumeClaim: {claimName: data-{{ $member }}}
      initContainers:
        - name: fetch
          {{- include "tenure.hub.step" $ | nindent 10 }}
          args:
            - hub
            - fetch-restore
            - --server=https://tenure-hub-snapshots.{{ $.Release.Namespace }}.svc
            - {{ print "--snapshot=" $values.snapshot | toJson }}
            - --attempt={{ int $values.attempt }}
          volumeMounts:
            - {name: tls, mountPath: /etc/tenure/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/etcd}
        - name: restore
          image: {{ toJson $.Values.hub.etcd.image }}
          command: [/usr/local/bin/etcdutl]
          args:
            - snapshot
            - restore
            - /var/lib/etcd/restoring/snapshot.db
            - --data-dir=/var/lib/etcd/restoring/etcd
            - --name={{ $member }}
            - --initial-cluster={{ include "tenure.hub.peers" $ }}
            - --initial-advertise-peer-urls=https://{{ include "tenure.hub.member" (list $ $member) }}:2380
            # A member that was not restored cannot join those that were.
            - {{ printf "--initial-cluster-token=%s-%d" $values.snapshot (int $values.attempt) | toJson }}
            # Versions jump ahead and not back, so every client lists anew.
            - --bump-revision={{ mul $values.attempt 1000000000 }}
            - --mark-compacted
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
          {{- include "tenure.hub.confined" list | nindent 10 }}
      containers:
        - name: stage
          {{- include "tenure.hub.step" $ | nindent 10 }}
          args: [hub, stage-restore]
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
{{- end }}
{{- end }}
