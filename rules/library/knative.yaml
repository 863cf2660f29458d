# Knative's serving, eventing and operator.
#
# Ready is Unknown while a thing is on its way, and False once it has failed.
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
  - name: ready
    expression: variables.conditions.filter(c, c.type == 'Ready').first()
  - name: readyReason
    expression: variables.ready.?reason.orValue('')
  - name: readyMessage
    expression: variables.ready.?message.orValue('')
  # The operator alone says False while it waits for its Deployments.
  - name: installing
    expression: >-
      observed.apiVersion.startsWith('operator.') && !('InstallSucceeded' in variables.isFalse) && variables.readyReason !=
        'Error'
rules:
  - name: knative-not-ready
    description: Its controller reports that it does not work.
    match: &withReady
      apiGroups: [serving.knative.dev, eventing.knative.dev, messaging.knative.dev, sources.knative.dev, flows.knative.dev, sinks.knative.dev, operator.knative.dev]
    when: "'Ready' in variables.isFalse && !variables.installing && !stale"
    healthy: deny
    message: variables.readyMessage

  - name: knative-not-ready-yet
    description: Its controller has not reported it as ready yet.
    match: *withReady
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: knative-addresses
    description: The hub shows what is the same in every member.
    match: *withReady
    status:
      - path: status.url
        to: &ifAllAgree "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - {path: status.address, to: *ifAllAgree}
      - {path: status.latestCreatedRevisionName, to: *ifAllAgree}
      - {path: status.latestReadyRevisionName, to: *ifAllAgree}
      - {path: status.traffic, to: *ifAllAgree}
      - {path: status.sinkUri, to: *ifAllAgree}
      - {path: status.subscriberUri, to: *ifAllAgree}
      - {path: status.version, to: *ifAllAgree}

  - name: knative-revision-counts
    description: The pods of all members count.
    match: {apiGroups: [serving.knative.dev], kinds: [Revision]}
    status:
      - path: status.actualReplicas
        to: "copies.map(c, c.reachable, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"
      - path: status.desiredReplicas
        to: "copies.map(c, c.status[?key].orValue(0)).filter(n, type(n) == int).sum()"

  - name: knative-pods
    description: Each member's autoscaler decides how many there are.
    match: {apiGroups: [serving.knative.dev, sources.knative.dev], kinds: [Service, Configuration, ContainerSource]}
    pods: [{path: spec.template.spec}]

  - name: knative-job-sink-pods
    description: They are those of the Jobs that it starts.
    match: {apiGroups: [sinks.knative.dev], kinds: [JobSink]}
    pods: [{path: spec.job.spec.template.spec}]

  - name: knative-authors
    description: Each member's webhook notes who wrote the object, and refuses a change of its creator.
    match: *withReady
    retain:
      - path: metadata.annotations[*]
        where: key.matches('[.]knative[.]dev/(creator|lastModifier)$')

  - name: knative-dependencies
    description: These hold its settings, its certificate and its credentials.
    match: *withReady
    depends:
      - apiVersion: v1
        kind: ConfigMap
        path: spec.config
        where: >-
          value.?kind.orValue('') == 'ConfigMap' && has(value.name) &&
          value.?namespace.orValue(object.metadata.namespace) == object.metadata.namespace
        name: value.name
      - {apiVersion: v1, kind: Secret, path: spec.tls.secretName}
      - {apiVersion: v1, kind: Secret, path: "spec.net[*][*].secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: spec.auth.secret.ref.name}
      - apiVersion: v1
        kind: ServiceAccount
        path: spec.serviceAccountName
        where: value != 'default'
        name: value
      - {apiVersion: v1, kind: Secret, path: spec.aws.auth.secret.ref.name}
      - {apiVersion: v1, kind: Secret, path: "spec.registry.imagePullSecrets[*].name"}
