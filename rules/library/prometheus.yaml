# Prometheus' operator. Monitors and rules mostly have no status.
#
# Replicas are copies of the same work, for availability, so they are never divided.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # Whatever is not a condition is left out.
  - name: conditions
    expression: >-
      [observed.?status.?conditions.orValue([])].flatten().filter(c, type(c) == map &&
        type(c.?type.orValue(0)) == string && type(c.?status.orValue(0)) == string && type(c.?reason.orValue('')) == string)
  - name: isTrue
    expression: variables.conditions.filter(c, c.status == 'True').map(c, c.type)
  - name: isFalse
    expression: variables.conditions.filter(c, c.status == 'False').map(c, c.type)
  - name: refusals
    expression: >-
      [observed.?status.?bindings.orValue([])].flatten().map(b, type(b) == map, b.?conditions.orValue([])).flatten()
        .filter(c, type(c) == map && c.?type.orValue('') == 'Accepted' && c.?status.orValue('') == 'False')
rules:
  - name: prometheus-unavailable
    description: No pod is ready, or the operator could not reconcile it.
    match: &servers {apiGroups: [monitoring.coreos.com], kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]}
    when: "'Available' in variables.isFalse || 'Reconciled' in variables.isFalse"
    healthy: deny
    message: variables.conditions.filter(c, c.status == 'False').first().?message.orValue('')

  - name: prometheus-not-available-yet
    description: Not all of its pods are ready.
    match: *servers
    when: "!('Available' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.conditions.filter(c, c.type == 'Available').first().?message.orValue('')

  - name: prometheus-paused
    description: The operator is told to leave it alone.
    match: *servers
    when: observed.?spec.?paused.orValue(false) == true
    healthy: deny
    reason: Paused

  - name: prometheus-refused
    description: A server that selects it has not accepted it.
    match:
      apiGroups: [monitoring.coreos.com]
      kinds: [ServiceMonitor, PodMonitor, Probe, ScrapeConfig, PrometheusRule, AlertmanagerConfig]
    when: variables.refusals != []
    healthy: deny
    message: variables.refusals[0].?message.orValue('')

  - name: prometheus-counts
    description: The pods of all members count.
    match: *servers
    status:
      - path: status.replicas
        to: &sum "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - {path: status.updatedReplicas, to: *sum}
      - {path: status.unavailableReplicas, to: *sum}
      - path: status.availableReplicas
        to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - path: status.paused
        to: "size(copies) > 0 && copies.all(c, c.current && c.status[?key].orValue(false) == true)"

  - name: prometheus-pods
    description: Its spec has containers, volumes and a service account where a pod's has them.
    match: *servers
    pods: [{path: spec, count: spec.replicas}]

  - name: prometheus-server-dependencies
    description: These are mounted, or become part of its configuration.
    match: *servers
    depends:
      - {apiVersion: v1, kind: ConfigMap, path: "spec.configMaps[*]"}
      - {apiVersion: v1, kind: Secret, path: "spec.secrets[*]"}
      - {apiVersion: v1, kind: Secret, path: spec.configSecret}
      - {apiVersion: v1, kind: Secret, path: spec.additionalScrapeConfigs.name}
      - {apiVersion: v1, kind: Secret, path: spec.additionalAlertRelabelConfigs.name}
      - {apiVersion: v1, kind: Secret, path: spec.additionalAlertManagerConfigs.name}
      - {apiVersion: v1, kind: Secret, path: spec.thanos.objectStorageConfig.name}
      - {apiVersion: v1, kind: Secret, path: spec.objectStorageConfig.name}
      - {apiVersion: v1, kind: Secret, path: spec.queryConfig.name}
      - {apiVersion: v1, kind: Secret, path: spec.alertmanagersConfig.name}
      - {apiVersion: v1, kind: Secret, path: "spec.remoteWrite[*].basicAuth[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.remoteWrite[*].authorization.credentials.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.remoteWrite[*].tlsConfig.keySecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.remoteWrite[*].tlsConfig[*].secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.remoteRead[*].basicAuth[*].name"}

  - name: prometheus-scrape-dependencies
    description: A target is scraped with these credentials.
    match: {apiGroups: [monitoring.coreos.com], kinds: [ServiceMonitor, PodMonitor, Probe, ScrapeConfig]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.basicAuth[*].name"}
      - {apiVersion: v1, kind: Secret, path: spec.bearerTokenSecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.authorization.credentials.name}
      - {apiVersion: v1, kind: Secret, path: spec.oauth2.clientSecret.name}
      - {apiVersion: v1, kind: Secret, path: spec.oauth2.clientId.secret.name}
      - {apiVersion: v1, kind: Secret, path: spec.tlsConfig.keySecret.name}
      - {apiVersion: v1, kind: Secret, path: "spec.tlsConfig[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.tlsConfig[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].basicAuth[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].bearerTokenSecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].authorization.credentials.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].oauth2.clientSecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].oauth2.clientId.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].tlsConfig.keySecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].tlsConfig[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*][*].tlsConfig[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: spec.oauth2.clientId.configMap.name}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*][*].oauth2.clientId.configMap.name"}

  - name: prometheus-receiver-dependencies
    description: A receiver names its credentials by a name and a key.
    match: {apiGroups: [monitoring.coreos.com], kinds: [AlertmanagerConfig]}
    depends:
      - apiVersion: v1
        kind: Secret
        path: spec.receivers[*][*][*][*]
        where: value.?name.hasValue() && value.?key.hasValue()
        name: value.name
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.basicAuth[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.bearerTokenSecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.authorization.credentials.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.oauth2.clientSecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.oauth2.clientId.secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.tlsConfig.keySecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].httpConfig.tlsConfig[*].secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].tlsConfig.keySecret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].tlsConfig[*].secret.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].sigv4.accessKey.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.receivers[*][*][*].sigv4.secretKey.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.receivers[*][*][*].httpConfig.oauth2.clientId.configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.receivers[*][*][*].httpConfig.tlsConfig[*].configMap.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.receivers[*][*][*].tlsConfig[*].configMap.name"}
