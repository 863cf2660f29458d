# Strimzi's Kafka clusters, and what runs in and beside them.
#
# No count is divided: the brokers, or the workers, of one object form one cluster.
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
  # The whole numbers of the status, by name.
  - name: numbers
    expression: observed.?status.orValue({}).transformMap(_, v, type(v) == int, v)
  - name: trouble
    expression: >-
      variables.conditions.filter(c, (c.type == 'NotReady' && c.status == 'True' || c.type == 'Ready' && c.status == 'False')
        &&
        c.?reason.orValue('') != 'Creating')
rules:
  - name: strimzi-not-ready
    description: The operator could not reconcile it, and will try again.
    match: &withReady
      apiGroups: [kafka.strimzi.io]
      kinds: [Kafka, KafkaConnect, KafkaConnector, KafkaBridge, KafkaMirrorMaker, KafkaMirrorMaker2, KafkaTopic, KafkaUser,
        KafkaRebalance]
    when: variables.trouble != []
    healthy: deny
    message: variables.trouble[0].?message.orValue('')

  - name: strimzi-not-ready-yet
    description: The operator has not reported it as ready yet.
    match: *withReady
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing

  - name: strimzi-paused
    description: It is paused or stopped, or is a proposal that waits for approval.
    match: *withReady
    when: variables.isTrue.exists(t, t in ['ReconciliationPaused', 'ProposalReady', 'Stopped'])
    healthy: deny
    reason: Paused

  - name: strimzi-connector-paused
    description: The connector is paused or stopped.
    match: {apiGroups: [kafka.strimzi.io], kinds: [KafkaConnector]}
    when: "['PAUSED', 'STOPPED'].exists(state, state == observed.?status.?connectorStatus.?connector.?state.orValue(''))"
    healthy: deny
    reason: Paused

  - name: strimzi-pods-not-ready
    description: Some of its pods are not ready, or not up to date.
    match: {apiGroups: [core.strimzi.io], kinds: [StrimziPodSet]}
    when: >-
      !has(variables.numbers.pods) || ['readyPods', 'currentPods'].exists(count, variables.numbers[?count].orValue(0) <
        variables.numbers.pods)
    healthy: deny
    reason: Progressing

  - name: strimzi-conditions
    description: These conditions are bad news when True, so one copy that has them speaks for all.
    match: *withReady
    status:
      - path: status.conditions
        to: >-
          copies.conditions(object.metadata.generation, ['NotReady', 'Warning', 'ReconciliationPaused', 'PendingProposal',
            'ProposalReady', 'Rebalancing', 'Stopped', 'Reconciling'])

  - name: strimzi-names
    description: The hub shows what is the same in every member.
    match:
      apiGroups: [kafka.strimzi.io]
      kinds: [Kafka, KafkaTopic, KafkaUser, KafkaConnector, KafkaConnect, KafkaBridge, KafkaMirrorMaker2]
    status:
      - path: status.kafkaVersion
        to: &ifAllAgree "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - {path: status.kafkaMetadataState, to: *ifAllAgree}
      - {path: status.topicName, to: *ifAllAgree}
      - {path: status.username, to: *ifAllAgree}
      - {path: status.secret, to: *ifAllAgree}
      - {path: status.tasksMax, to: *ifAllAgree}
      - {path: status.url, to: *ifAllAgree}

  - name: strimzi-counts
    description: The pods of all members count.
    match:
      apiGroups: [kafka.strimzi.io]
      kinds: [KafkaNodePool, KafkaConnect, KafkaBridge, KafkaMirrorMaker, KafkaMirrorMaker2]
    status:
      - path: status.replicas
        to: "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"

  - name: strimzi-dependencies
    description: These are certificates, credentials and settings that the operator reads and does not make.
    match: {apiGroups: [kafka.strimzi.io], kinds: [Kafka, KafkaConnect, KafkaBridge, KafkaMirrorMaker2, KafkaUser]}
    depends:
      - {apiVersion: v1, kind: ConfigMap, path: spec.metricsConfig.valueFrom.configMapKeyRef.name}
      - {apiVersion: v1, kind: ConfigMap, path: spec.logging.valueFrom.configMapKeyRef.name}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].metricsConfig.valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].logging.valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.kafka.listeners[*].configuration.brokerCertChainAndKey.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.kafka.listeners[*].authentication.clientSecret.secretName"}
      - {apiVersion: v1, kind: Secret, path: spec.authentication.password.valueFrom.secretKeyRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.authentication.clientSecret.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec.template.pod.imagePullSecrets[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].template.pod.imagePullSecrets[*].name"}
      - {apiVersion: v1, kind: Secret, path: spec.build.output.pushSecret}
      - {apiVersion: v1, kind: Secret, path: "spec.externalConfiguration.env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.externalConfiguration.volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.externalConfiguration.volumes[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.kafka.listeners[*].authentication.tlsTrustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.kafka.listeners[*].authentication.secrets[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.kafka.authorization.tlsTrustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: spec.cruiseControl.apiUsers.valueFrom.secretKeyRef.name}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.entityOperator[*].logging.valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.externalConfiguration.env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].volumes[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.template[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template[*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].template[*].volumes[*].secret.secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].template[*].volumes[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].template[*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*].template[*].env[*].valueFrom.configMapKeyRef.name"}

  - name: strimzi-client-dependencies
    description: A client needs these to reach its brokers. Under authentication, every credential has a secretName.
    match: {apiGroups: [kafka.strimzi.io], kinds: [KafkaConnect, KafkaBridge, KafkaMirrorMaker2]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.tls.trustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.authentication[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.authentication.tlsTrustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.clusters[*].tls.trustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.clusters[*].authentication[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.clusters[*].authentication.tlsTrustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.target.tls.trustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.target.authentication[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.target.authentication.tlsTrustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.mirrors[*].source.tls.trustedCertificates[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.mirrors[*].source.authentication[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.mirrors[*].source.authentication.tlsTrustedCertificates[*].secretName"}
