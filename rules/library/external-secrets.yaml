# The External Secrets Operator. Its generators have no status.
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
  # Older releases append a condition and leave the earlier ones True.
  - name: last
    expression: variables.conditions.filter(c, c.status == 'True' || c.type == 'Ready').last()
  - name: everywhere
    expression: variables.last.optMap(c, c.type == 'Ready' && c.status == 'True').orValue(false)
rules:
  - name: external-secrets-not-ready
    description: Its controller reports that it does not work.
    match: &withReady
      apiGroups: [external-secrets.io]
      kinds: [ExternalSecret, SecretStore, ClusterSecretStore, PushSecret, ClusterPushSecret]
    when: "'Ready' in variables.isFalse"
    healthy: deny
    message: variables.readyMessage

  - name: external-secrets-not-ready-yet
    description: Its controller has not reported it as ready yet.
    match: *withReady
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: external-secrets-namespaces-failed
    description: Some namespace did not get its ExternalSecret.
    match: &fannedOut {apiGroups: [external-secrets.io], kinds: [ClusterExternalSecret]}
    when: variables.last.hasValue() && !variables.everywhere
    healthy: deny
    message: variables.last.?message.orValue('')

  - name: external-secrets-namespaces-pending
    description: Its controller has not reported yet.
    match: *fannedOut
    when: "!variables.last.hasValue()"
    healthy: deny
    reason: Progressing

  - name: external-secrets-refresh-time
    description: It is as fresh as its stalest copy.
    match: {apiGroups: [external-secrets.io], kinds: [ExternalSecret, PushSecret]}
    status:
      - path: status.refreshTime
        to: "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().first().orValue(null)"

  - name: external-secrets-capabilities
    description: A store can do what it can do in every member.
    match: {apiGroups: [external-secrets.io], kinds: [SecretStore, ClusterSecretStore]}
    status:
      - path: status.capabilities
        to: "copies.map(c, c.status[?key].orValue(null)).distinct().size() == 1 ? copies[0].status[?key].orValue(null) : null"

  - name: external-secrets-namespaces
    description: The namespaces of all members count.
    match: {apiGroups: [external-secrets.io], kinds: [ClusterExternalSecret, ClusterPushSecret]}
    status:
      - path: status.provisionedNamespaces
        to: &ofAllCopies "copies.map(c, c.status[?key].orValue([])).flatten().distinct()"
      - {path: status.failedNamespaces, to: *ofAllCopies}

  - name: external-secrets-secret-dependencies
    description: It needs its store and its templates, and makes its own Secret.
    match: {apiGroups: [external-secrets.io], kinds: [ExternalSecret]}
    depends:
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        path: spec.secretStoreRef
        where: value.?kind.orValue('SecretStore') == 'SecretStore' && has(value.name)
        name: value.name
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        path: spec.data[*].sourceRef.storeRef
        where: value.?kind.orValue('SecretStore') == 'SecretStore' && has(value.name)
        name: value.name
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        path: spec.dataFrom[*].sourceRef.storeRef
        where: value.?kind.orValue('SecretStore') == 'SecretStore' && has(value.name)
        name: value.name
      - {apiVersion: v1, kind: ConfigMap, path: "spec.target.template.templateFrom[*].configMap.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.target.template.templateFrom[*].secret.name"}

  - name: external-secrets-push-dependencies
    description: It needs its stores and the Secret that it pushes.
    match: {apiGroups: [external-secrets.io], kinds: [PushSecret]}
    depends:
      - apiVersion: external-secrets.io/v1
        kind: SecretStore
        path: spec.secretStoreRefs[*]
        where: value.?kind.orValue('SecretStore') == 'SecretStore' && has(value.name)
        name: value.name
      - {apiVersion: v1, kind: Secret, path: spec.selector.secret.name}
      - {apiVersion: v1, kind: Secret, path: "spec.template.templateFrom[*].secret.name"}
      - {apiVersion: v1, kind: ConfigMap, path: "spec.template.templateFrom[*].configMap.name"}

  - name: external-secrets-store-dependencies
    description: Every provider names its credentials by a name and a key, at some depth.
    match: {apiGroups: [external-secrets.io], kinds: [SecretStore]}
    depends:
      - apiVersion: v1
        kind: Secret
        path: spec.provider[*][*]
        where: value.?name.hasValue() && value.?key.hasValue() && value.?type.orValue('Secret') == 'Secret'
        name: value.name
      - apiVersion: v1
        kind: Secret
        path: spec.provider[*][*][*]
        where: value.?name.hasValue() && value.?key.hasValue() && value.?type.orValue('Secret') == 'Secret'
        name: value.name
      - apiVersion: v1
        kind: Secret
        path: spec.provider[*][*][*][*]
        where: value.?name.hasValue() && value.?key.hasValue() && value.?type.orValue('Secret') == 'Secret'
        name: value.name
      - apiVersion: v1
        kind: Secret
        path: spec.provider[*][*][*][*][*]
        where: value.?name.hasValue() && value.?key.hasValue() && value.?type.orValue('Secret') == 'Secret'
        name: value.name
      - apiVersion: v1
        kind: ConfigMap
        path: spec.provider[*].caProvider
        where: value.?type.orValue('') == 'ConfigMap' && has(value.name)
        name: value.name
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.provider[*].auth[*].serviceAccountRef.name"}
      - {apiVersion: v1, kind: ServiceAccount, path: "spec.provider[*].serviceAccountRef.name"}
