# Elastic Cloud on Kubernetes.
#
# The nodes of an Elasticsearch form one cluster, so they are never divided.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # Whatever is not a condition is left out.
  - name: conditions
    expression: >-
      [observed.?status.?conditions.orValue([])].flatten().filter(c, type(c) == map &&
        type(c.?type.orValue(0)) == string && type(c.?status.orValue(0)) == string && type(c.?reason.orValue('')) == string)
  - name: isFalse
    expression: variables.conditions.filter(c, c.status == 'False').map(c, c.type)
  - name: phase
    expression: "[observed.?status.?phase.orValue('')].filter(word, type(word) == string).join()"
  # The whole numbers of the status, by name.
  - name: numbers
    expression: observed.?status.orValue({}).transformMap(_, v, type(v) == int, v)
  # The copy that speaks for all: one that is unhealthy, or else any, once all have reported.
  - name: worst
    expression: "(copies.filter(c, c.current && !c.healthy) + (copies.all(c, c.current) ? copies : [])).first()"
  - name: health
    expression: observed.?status.?health.orValue('')
  - name: nodes
    expression: >-
      [observed.?spec.?nodeSets.orValue([])].flatten().map(set, type(set) == map, set.?count.orValue(0)).filter(n, type(n) ==
        int).sum()
rules:
  - name: elastic-red
    description: It has no pod that works, or lacks a primary shard.
    match: &withHealth
      apiGroups: ["*.k8s.elastic.co"]
      kinds: [Elasticsearch, Kibana, ApmServer, EnterpriseSearch, Beat, Agent, ElasticMapsServer, Logstash]
    when: variables.health == 'red'
    healthy: deny

  - name: elastic-not-green
    description: Some of its pods or shards are not available yet.
    match: *withHealth
    when: >-
      variables.health != 'green' || variables.numbers.?availableNodes.orValue(0) <
        variables.numbers.?expectedNodes.orValue(0)
    healthy: deny
    reason: Progressing

  - name: elastic-association-failed
    description: It cannot be connected to the Elasticsearch or Kibana that it names.
    match: *withHealth
    when: >-
      ['associationStatus', 'elasticsearchAssociationStatus', 'kibanaAssociationStatus'].exists(key,
        observed.?status[?key].orValue('') == 'Failed')
    healthy: deny

  - name: elastic-invalid
    description: The operator refuses its spec.
    match: {apiGroups: ["*.k8s.elastic.co"], kinds: [Elasticsearch, StackConfigPolicy]}
    when: variables.phase == 'Invalid' && !stale
    healthy: deny
    reason: Failed

  - name: elastic-stalled
    description: A node cannot be shut down, as its shards have nowhere to go.
    match: &search {apiGroups: [elasticsearch.k8s.elastic.co], kinds: [Elasticsearch]}
    when: variables.phase == 'Stalled'
    healthy: deny

  - name: elastic-changing
    description: Changes are being applied, or nodes are missing.
    match: *search
    when: variables.phase != 'Ready' || variables.numbers.?availableNodes.orValue(0) < variables.nodes
    healthy: deny
    reason: Progressing

  - name: elastic-policy-failed
    description: Some of what it selects could not be configured.
    match: &policies {apiGroups: [stackconfigpolicy.k8s.elastic.co], kinds: [StackConfigPolicy]}
    when: variables.phase in ['Error', 'Conflict']
    healthy: deny

  - name: elastic-policy-pending
    description: It is not applied everywhere yet.
    match: *policies
    when: variables.phase != 'Ready'
    healthy: deny
    reason: Progressing

  - name: elastic-autoscaler-failed
    description: It is inactive, or could not work out what is needed.
    match: {apiGroups: [autoscaling.k8s.elastic.co], kinds: [ElasticsearchAutoscaler]}
    when: "'Active' in variables.isFalse || 'Healthy' in variables.isFalse"
    healthy: deny
    message: variables.conditions.filter(c, c.type == 'Healthy').first().?message.orValue('')

  - name: elastic-status
    description: The nodes of all members count, and the health is the worst copy's.
    match: *withHealth
    status:
      - path: status.availableNodes
        to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - path: status.version
        to: "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - path: status.health
        to: >-
          ['red', 'unknown', 'yellow', 'green'].filter(health,
            copies.exists(c, health == (c.current ? c.status.?health.orValue('unknown') : 'unknown'))).first()

  - name: elastic-phase
    description: The phase is the worst copy's.
    match: {apiGroups: ["*.k8s.elastic.co"], kinds: [Elasticsearch, StackConfigPolicy]}
    status:
      - path: status.phase
        to: "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"

  - name: elastic-expected-nodes
    description: The pods of all members count.
    match: {apiGroups: ["*.k8s.elastic.co"], kinds: [Beat, Agent, Logstash]}
    status:
      - path: status.expectedNodes
        to: &sum "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"

  - name: elastic-count
    description: The pods of all members count.
    match: &servers {apiGroups: ["*.k8s.elastic.co"], kinds: [Kibana, ApmServer, EnterpriseSearch, ElasticMapsServer]}
    status:
      - {path: status.count, to: *sum}

  - name: elastic-replicas
    description: These servers keep no data, so their count can be divided.
    match: *servers
    replicas: {path: spec.count, ready: status.availableNodes}

  - name: elastic-pods
    description: The operator merges these templates into its own.
    match: *withHealth
    pods:
      - {path: spec.podTemplate.spec, count: spec.count}
      - {path: spec.deployment.podTemplate.spec}
      - {path: spec.daemonSet.podTemplate.spec}
      - {path: spec.statefulSet.podTemplate.spec}
      - {path: "spec.nodeSets[*].podTemplate.spec"}

  - name: elastic-dependencies
    description: These hold settings, users and certificates of your own.
    match: {apiGroups: ["*.k8s.elastic.co"]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.secureSettings[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: spec.configRef.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.pipelinesRef.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.http.tls.certificate.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.transport.tls.certificate.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec.auth.fileRealm[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.auth.roles[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: spec.elasticsearchRef.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec.elasticsearchRefs[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: spec.kibanaRef.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.fleetServerRef.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.enterpriseSearchRef.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec.monitoring[*].elasticsearchRefs[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.services[*].tls.certificate.secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].secureSettings[*].secretName"}
      - {apiVersion: v1, kind: Secret, path: "spec.elasticsearch.secretMounts[*].secretName"}
      - {apiVersion: v1, kind: ConfigMap, path: spec.transport.tls.certificateAuthorities.configMapName}
