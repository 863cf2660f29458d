# cert-manager: certificates, their issuers, and ACME's orders and challenges.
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
  # The copy that speaks for all: one that is unhealthy, or else any, once all have reported.
  - name: worst
    expression: "(copies.filter(c, c.current && !c.healthy) + (copies.all(c, c.current) ? copies : [])).first()"
  - name: state
    expression: "[observed.?status.?state.orValue('')].filter(word, type(word) == string).join()"
  - name: issuing
    expression: "'Issuing' in variables.isTrue || variables.readyReason == 'Pending'"
rules:
  - name: cert-manager-not-ready
    description: Its controller reports that it does not work.
    match: &withReady {apiGroups: [cert-manager.io], kinds: [Certificate, CertificateRequest, Issuer, ClusterIssuer]}
    when: "'Ready' in variables.isFalse && !variables.issuing"
    healthy: deny
    message: variables.readyMessage

  - name: cert-manager-not-ready-yet
    description: Its controller has not reported it as ready yet.
    match: *withReady
    when: "!('Ready' in variables.isTrue)"
    healthy: deny
    reason: Progressing
    message: variables.readyMessage

  - name: cert-manager-request-failed
    description: A request that has failed or was denied is never tried again.
    match: {apiGroups: [cert-manager.io], kinds: [CertificateRequest]}
    when: variables.readyReason in ['Failed', 'Denied'] || variables.isTrue.exists(t, t in ['Denied', 'InvalidRequest'])
    healthy: deny
    reason: Failed
    message: variables.readyMessage

  - name: cert-manager-acme-failed
    description: These states of an order or a challenge are final.
    match: &acme {apiGroups: [acme.cert-manager.io], kinds: [Order, Challenge]}
    when: variables.state in ['invalid', 'expired', 'errored']
    healthy: deny
    reason: Failed
    message: observed.status.?reason.orValue(variables.state)

  - name: cert-manager-acme-pending
    description: The ACME server has not found it valid yet.
    match: *acme
    when: variables.state != 'valid'
    healthy: deny
    reason: Progressing
    message: observed.?status.?reason.orValue('')

  - name: cert-manager-validity
    description: Each member has a certificate of its own, and the hub shows the time in which all are valid.
    match: {apiGroups: [cert-manager.io], kinds: [Certificate]}
    status:
      - path: status.notAfter
        to: &earliest "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().first().orValue(null)"
      - {path: status.renewalTime, to: *earliest}
      - path: status.notBefore
        to: &latest "copies.map(c, c.status[?key].orValue(null)).filter(t, type(t) == string).sort().last().orValue(null)"
      - {path: status.lastFailureTime, to: *latest}

  - name: cert-manager-conditions
    description: These conditions are bad news when True, so one copy that has them speaks for all.
    match: *withReady
    status:
      - path: status.conditions
        to: copies.conditions(object.metadata.generation, ['Issuing', 'Denied', 'InvalidRequest', 'Reconciling'])

  - name: cert-manager-acme-state
    description: The state is the worst copy's.
    match: *acme
    status:
      - path: status.state
        to: &ofTheWorst "variables.worst.optFlatMap(c, c.status[?key]).orValue(null)"
      - {path: status.reason, to: *ofTheWorst}

  - name: cert-manager-certificate-dependencies
    description: A certificate needs its Issuer and its keystores' passwords, and makes its own Secret.
    match: {apiGroups: [cert-manager.io], kinds: [Certificate]}
    depends:
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        path: spec.issuerRef
        where: value.?kind.orValue('') in ['', 'Issuer'] && value.?group.orValue('') in ['', 'cert-manager.io']
        name: value.name
      - {apiVersion: v1, kind: Secret, path: "spec.keystores[*].passwordSecretRef.name"}

  - name: cert-manager-issuer-dependencies
    description: An Issuer needs its credentials, and makes its ACME account's key unless it is told not to.
    match: {apiGroups: [cert-manager.io], kinds: [Issuer]}
    depends:
      - {apiVersion: v1, kind: Secret, path: spec.ca.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.acme.externalAccountBinding.keySecretRef.name}
      - apiVersion: v1
        kind: Secret
        path: spec.acme.privateKeySecretRef
        where: object.spec.acme.?disableAccountKeyGeneration.orValue(false) == true
        name: value.name
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].apiKeySecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].apiTokenSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].tokenSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].serviceAccountSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].accessKeyIDSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].secretAccessKeySecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].clientSecretSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].clientTokenSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].accessTokenSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].accountSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].dns01[*].tsigSecretSecretRef.name"}
      - {apiVersion: v1, kind: Secret, path: spec.vault.auth.tokenSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: "spec.vault.auth[*].secretRef.name"}
      - {apiVersion: v1, kind: Secret, path: spec.vault.auth.clientCertificate.secretName}
      - {apiVersion: v1, kind: Secret, path: spec.vault.caBundleSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.venafi.tpp.credentialsRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.venafi.cloud.apiTokenSecretRef.name}
      - {apiVersion: v1, kind: ServiceAccount, path: spec.vault.auth.kubernetes.serviceAccountRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.vault.clientCertSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.vault.clientKeySecretRef.name}
      - {apiVersion: v1, kind: Secret, path: spec.venafi.tpp.caBundleSecretRef.name}
      - {apiVersion: v1, kind: Secret, path: "spec.acme.solvers[*].http01[*].podTemplate.spec.imagePullSecrets[*].name"}
