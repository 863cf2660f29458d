# KEDA's scalers and their credentials.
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
rules:
  - name: keda-not-ready
    description: Its controller reports that it does not work.
    match: &scalers {apiGroups: [keda.sh], kinds: [ScaledObject, ScaledJob]}
    when: "'Ready' in variables.isFalse || variables.readyReason == 'PartialTriggerError'"
    healthy: deny
    message: variables.readyMessage

  - name: keda-not-ready-yet
    description: Its controller has not reported it as ready yet.
    match: *scalers
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: keda-fallback
    description: Its triggers fail, so it keeps a fixed count.
    match: *scalers
    when: "'Fallback' in variables.isTrue"
    healthy: deny
    message: variables.conditions.filter(c, c.type == 'Fallback').first().?message.orValue('')

  - name: keda-paused
    description: Its scaling is paused by an annotation.
    match: *scalers
    when: "'Paused' in variables.isTrue"
    healthy: deny
    reason: Paused
    message: variables.conditions.filter(c, c.type == 'Paused').first().?message.orValue('')

  - name: keda-event-source-inactive
    description: It does not send its events.
    match: {apiGroups: [eventing.keda.sh], kinds: [CloudEventSource, ClusterCloudEventSource]}
    when: "'Active' in variables.isFalse"
    healthy: deny
    message: variables.conditions.filter(c, c.type == 'Active').first().?message.orValue('')

  - name: keda-conditions
    description: It is active, paused or in fallback when any copy is.
    match: *scalers
    status:
      - path: status.conditions
        to: copies.conditions(object.metadata.generation, ['Fallback', 'Paused', 'Active', 'Reconciling'])

  - name: keda-activity
    description: It was last active when any copy was.
    match: *scalers
    status:
      - path: status.lastActiveTime
        to: "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().last().orValue(null)"
      - path: status.hpaName
        to: &ifAllAgree "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - {path: status.scaleTargetKind, to: *ifAllAgree}
      - {path: status.triggersTypes, to: *ifAllAgree}
      - {path: status.authenticationsTypes, to: *ifAllAgree}

  - name: keda-job-pods
    description: A ScaledJob's pods are those of the Jobs that it starts.
    match: {apiGroups: [keda.sh], kinds: [ScaledJob]}
    pods: [{path: spec.jobTargetRef.template.spec}]

  - name: keda-trigger-dependencies
    description: A trigger needs its TriggerAuthentication.
    match: *scalers
    depends:
      - apiVersion: keda.sh/v1alpha1
        kind: TriggerAuthentication
        path: spec.triggers[*].authenticationRef
        where: value.?kind.orValue('TriggerAuthentication') == 'TriggerAuthentication'
        name: value.name

  - name: keda-authentication-dependencies
    description: These hold the credentials.
    match: {apiGroups: [keda.sh], kinds: [TriggerAuthentication]}
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec.secretTargetRef[*].name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.configMapTargetRef[*].name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*].credentials[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.boundServiceAccountToken[*].serviceAccountName"}

  - name: keda-scales
    description: It manages the count of its target, which is a Deployment unless it says otherwise.
    match: {apiGroups: [keda.sh], kinds: [ScaledObject]}
    scales:
      - object.?spec.?scaleTargetRef.optMap(target, target.?kind.orValue('Deployment') + '/' + target.?name.orValue('')).orValue('')
