# KServe's services, graphs and models. Its runtimes have no status.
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
  - name: readyMessage
    expression: variables.ready.?message.orValue('')
  # The copy that speaks for all: one that is unhealthy, or else any, once all have reported.
  - name: worst
    expression: "(copies.filter(c, c.current && !c.healthy) + (copies.all(c, c.current) ? copies : [])).first()"
  - name: transition
    expression: >-
      [observed.?status.?modelStatus.orValue({})].map(m, type(m) == map, m.?transitionStatus.orValue(''))
        .filter(word, type(word) == string).join()
rules:
  - name: kserve-not-ready
    description: Its controller reports that it does not work.
    match: &withReady
      apiGroups: [serving.kserve.io]
      kinds: [InferenceService, InferenceGraph, TrainedModel, LLMInferenceService]
    when: "'Ready' in variables.isFalse && !(variables.transition in ['InProgress']) && !stale"
    healthy: deny
    message: variables.readyMessage

  - name: kserve-not-ready-yet
    description: Its controller has not reported it as ready yet.
    match: *withReady
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: kserve-stopped
    description: It is stopped by an annotation.
    match: *withReady
    when: "'Stopped' in variables.isTrue"
    healthy: deny
    reason: Paused

  - name: kserve-invalid
    description: No runtime can serve its spec.
    match: &services {apiGroups: [serving.kserve.io], kinds: [InferenceService]}
    when: variables.transition == 'InvalidSpec' && !stale
    healthy: deny
    reason: Failed
    message: observed.status.modelStatus.?lastFailureInfo.?message.orValue('')

  - name: kserve-model-not-loaded
    description: Its model failed to load.
    match: *services
    when: variables.transition == 'BlockedByFailedLoad'
    healthy: deny
    message: observed.status.modelStatus.?lastFailureInfo.?message.orValue('')

  - name: kserve-model-loading
    description: Its new model is still loading.
    match: *services
    when: variables.transition == 'InProgress'
    healthy: deny
    reason: Progressing

  - name: kserve-status
    description: The model's status is the worst copy's.
    match: *withReady
    status:
      - path: status.modelStatus
        to: "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"
      - path: status.url
        to: &ifAllAgree "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"
      - {path: status.address, to: *ifAllAgree}

  - name: kserve-conditions
    description: These conditions are bad news when True, so one copy that has them speaks for all.
    match: *withReady
    status:
      - path: status.conditions
        to: copies.conditions(object.metadata.generation, ['Stopped', 'Reconciling'])

  - name: kserve-pods
    description: Each component has a pod's fields among its own.
    match: *services
    pods: [{path: spec.predictor}, {path: spec.transformer}, {path: spec.explainer}]

  - name: kserve-runtime-pods
    description: A runtime has a pod's fields in its spec.
    match: {apiGroups: [serving.kserve.io], kinds: [ServingRuntime, ClusterServingRuntime]}
    pods: [{path: spec}]

  - name: kserve-dependencies
    description: A model is a container that is in no list.
    match: *services
    depends:
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].env[*].valueFrom.secretKeyRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec[*][*].envFrom[*].secretRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*][*].env[*].valueFrom.configMapKeyRef.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec[*][*].envFrom[*].configMapRef.name"}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        path: spec[*][*].storageUri
        where: type(value) == string && value.startsWith('pvc://')
        name: value.split('/')[2]
