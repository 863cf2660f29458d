# What custom kinds commonly say of their health. `observed` is the member's object.
#
# The rules for `observedGeneration` and the standard conditions apply to every kind. The others are guesses, and
# apply only to a custom kind that no rule names: one `healthy` rule with a `match` for it switches them off.
apiVersion: tenure.dev/v1alpha1
kind: RuleSet
variables:
  # Whatever is not a condition is left out.
  - name: conditions
    expression: >-
      [observed.?status.?conditions.orValue([])].flatten().filter(c, type(c) == map && type(c.?type.orValue(0)) == string)
  - name: isTrue
    expression: variables.conditions.filter(c, c.?status.orValue('') == 'True' || c.?status.orValue(false) == true).map(c, c.type)
  - name: unnamed
    expression: "!hasOwnRules && isCustom"
  - name: failureWords
    expression: "'(?i)fail|error|invalid|degraded|unhealthy|abort|crash|denied|reject|timeout|exceeded|backoff'"
  - name: progressWords
    expression: >-
      '(?i)progress|pending|waiting|reconciling|(creat|updat|upgrad|provision|initiali[sz]|install|deploy|start|scal|stopp|delet|terminat)ing'
  - name: standard
    expression: variables.conditions.filter(c, c.type in ['Ready', 'Available', 'Established'])
  - name: saysReady
    expression: variables.isTrue.exists(t, t in ['Ready', 'Available', 'Established'])
  - name: unready
    expression: "observed.kind == 'Pod' ? [] : variables.standard.filter(c, c.?status.orValue('') != 'True' && c.?status.orValue(false) != true)"
  - name: troubled
    expression: variables.unready.filter(c, type(c.?reason.orValue(0)) == string && c.reason.matches(variables.failureWords))
  # Nothing that is not ready is so because of a failure.
  - name: onItsWay
    expression: >-
      stale || variables.troubled == [] && variables.unready.all(c,
        c.?status.orValue('') == 'Unknown' ||
        type(c.?reason.orValue(0)) == string && c.reason.matches(variables.progressWords) ||
        variables.isTrue.exists(t, t in ['Reconciling', 'RollingUpdate']))
  # Policies and routes in Gateway API's manner report once for each parent.
  - name: lists
    expression: "['ancestors', 'parents'].map(key, observed.?status[?key].orValue([])).flatten()"
  - name: all
    expression: >-
      (variables.conditions + variables.lists.map(item, type(item) == map, item.?conditions.orValue([])).flatten())
        .filter(c, type(c) == map && type(c.?type.orValue(0)) == string && type(c.?reason.orValue('')) == string &&
        c.?status.hasValue())
  # Conditions that are good news when True.
  - name: good
    expression: >-
      variables.all.filter(c, c.type.matches(
        '^(Accepted|Admitted|Programmed|ResolvedRefs|Valid|Compliant|Deployed|Reconciled|Successful)$|(Healthy|Synced|Synchronized|Succeeded|-ready)$'))
  # An object that says it is ready has weighed its lesser conditions itself.
  - name: unmet
    expression: >-
      variables.good.filter(c, c.status == 'False' && (!variables.saysReady ||
        c.type.matches('^(Healthy|Synced|Valid|Accepted)$')))
  - name: failing
    expression: >-
      variables.unmet.filter(c, !c.?reason.orValue('').matches(variables.progressWords) ||
        c.reason.matches(variables.failureWords))
  # Conditions that are bad news when True.
  - name: bad
    expression: >-
      variables.all.filter(c, c.status == 'True' &&
        c.type.matches('^(Invalid.*|NotReady|Unhealthy|Failure)$|(Errors?|Failed|Terminal)$') &&
        !c.type.matches('^No[A-Z]'))
  # Conditions that give a failure as their reason. Where the type names the failure, its status counts.
  - name: blamed
    expression: >-
      variables.saysReady ? [] : variables.all.filter(c, c.status in ['True', 'False'] &&
        c.?reason.orValue('').matches('(Failed|Failure|Error|Aborted)$') &&
        !c.?reason.orValue('').matches('^No') && !c.type.matches(variables.failureWords))
  # Conditions that say that work is under way, or that a part is not there yet. Progressing is not among them, as it often stays True.
  - name: busy
    expression: >-
      variables.all.filter(c,
        c.status == 'True' && c.type.matches('(?i)^(in.?progress|pending|waiting|(creat|updat|upgrad|provision|initiali[sz]|install)ing)$') ||
        c.status == 'False' && c.type.matches('.(Available|Ready)$') && !c.type.matches('Not|Upgrade|Update|Version'))
  # Conditions of the whole object that have no answer yet, and any good news that is about an earlier spec.
  - name: undecided
    expression: >-
      variables.good.filter(c, c.status == 'Unknown' && c.type in ['Accepted', 'Programmed', 'Synced', 'Valid', 'Healthy'] ||
        type(c.?observedGeneration.orValue('')) == int && c.observedGeneration < observed.metadata.generation)
  # Conditions outrank words, as Kubernetes' API conventions have it: a phase may be about the thing that the object stands for.
  - name: saysReadyNow
    expression: variables.standard.exists(c, c.type in variables.isTrue && c.?observedGeneration.orValue(0) == observed.metadata.generation)
  # What the status says in a word.
  - name: words
    expression: >-
      ['phase', 'state', 'status', 'health', 'currentState', 'currentStatus', 'overallStatus', 'compliant']
        .map(key, observed.?status[?key].orValue(''))
        .filter(word, type(word) == string && word != '')
  - name: badWords
    expression: >-
      variables.words.filter(word,
        word.matches('(?i)^(fail|err|invalid|degraded|unhealthy|abort|crash|rejected|noncompliant|red$)|(failed|failure|error)$'))
  - name: pausedWords
    expression: variables.words.filter(word, word.matches('(?i)^(paused|suspended|hibernat(ed|ing))$'))
  - name: busyWords
    expression: >-
      variables.words.filter(word, word.matches(variables.progressWords) ||
        word.matches('(?i)^(new|queued|not ?(ready|reconciled))$'))
  - name: goodWords
    expression: >-
      variables.words.filter(word, word.matches(
        '(?i)^(ready|running|active|available|healthy|green|ok|valid|compliant|bound|deployed|established|succe(ss|ssful|eded)|completed?)$'))
  - name: saysItWorks
    expression: variables.saysReady || variables.goodWords != []
  # What its parts say in a word, as in `stageStatus`, `lastOperation.state` or `domainStatus[*].status`.
  - name: parts
    expression: >-
      observed.?status.orValue({}).transformList(key, part,
        type(part) == map || key.matches('(Status|State)$'), [dyn(part)].flatten()).flatten()
  - name: partWords
    expression: >-
      variables.parts.map(part, type(part) == map ? ['phase', 'state', 'status', 'health'].map(key, part[?key].orValue('')) : [part])
        .flatten().filter(word, type(word) == string)
  - name: failedParts
    expression: variables.partWords.filter(word, word.matches('(?i)^(failed.*|error|(health_)?err)$'))
  - name: busyParts
    expression: variables.partWords.filter(word, word.matches('(?i)^(new|pending|waiting|processing|provisioning|in.?progress)$'))
  - name: errors
    expression: >-
      ['error', 'errorMessage', 'failureMessage', 'failureReason'].map(key, dyn(observed.?status[?key].orValue('')))
        .map(e, type(e) == map ? e.?message.orValue(e) : e).filter(e, type(e) == string && e != '')
  - name: wanted
    expression: observed.?spec.?replicas.orValue(observed.?status.?replicas.orValue(0))
  - name: serving
    expression: observed.?status.?readyReplicas.orValue(observed.?status.?availableReplicas.orValue(null))
  - name: counted
    expression: type(variables.wanted) == int && type(variables.serving) == int
  # Counts that are written for a column of kubectl get, as in `ready: 1/3`, also under `scale`.
  - name: fractions
    expression: >-
      [observed.?status.orValue({}), observed.?status.?scale.orValue({})].filter(fields, type(fields) == map)
        .map(fields, fields.transformList(key, text, key.matches('(?i)ready|replicas'), text)).flatten()
        .filter(text, type(text) == string && text.matches('^[0-9]{1,9}/[0-9]{1,9}$'))
  - name: shortFractions
    expression: variables.fractions.filter(text, int(text.split('/')[0]) < int(text.split('/')[1]))
  # A status that has only what a CRD's defaults or a controller's zero values give.
  - name: silent
    expression: observed.?status.orValue({}).all(key, value, value in [dyn(''), dyn(0), dyn([]), dyn({})])
rules:
  - name: earlier-generation
    description: The status, or a standard condition, names an earlier generation than the copy has.
    variables:
      - name: generations
        expression: "([observed.?status.orValue({})] + variables.standard).map(s, s.?observedGeneration.orValue(''))"
      # Some kinds write it as text. A longer string of digits is a hash.
      - name: numbers
        expression: variables.generations.filter(g, type(g) == int || type(g) == string && g.matches('^[0-9]{1,7}$'))
    when: variables.numbers.exists(g, int(g) < observed.metadata.generation)
    stale: allow

  - name: generation-not-observed
    description: Its controller has not seen the last change yet.
    when: stale
    healthy: deny
    reason: Progressing

  - name: condition-not-ready
    description: Its controller does not report it as ready.
    when: variables.unready != [] && !variables.onItsWay
    healthy: deny
    message: variables.unready[0].?message.orValue('')

  - name: condition-not-ready-yet
    description: Its controller is still working to make it ready.
    when: variables.unready != [] && variables.onItsWay
    healthy: deny
    reason: Progressing
    message: variables.unready[0].?message.orValue('')

  - name: condition-abnormal
    description: Its controller says that it has failed or is stuck.
    when: variables.isTrue.exists(t, t in ['Failed', 'Stalled', 'Degraded'])
    healthy: deny
    message: >-
      variables.conditions.filter(c, c.type in ['Failed', 'Stalled', 'Degraded'] && c.?status.orValue('') ==
        'True').first().?message.orValue('')

  - name: condition-stalled
    description: Its controller has given up until something is changed.
    when: "'Stalled' in variables.isTrue && !stale"
    healthy: deny
    reason: Failed

  - name: condition-reconciling
    description: Its controller is still reconciling it.
    when: "'Reconciling' in variables.isTrue"
    healthy: deny
    reason: Progressing
    message: variables.conditions.filter(c, c.type == 'Reconciling').first().?message.orValue('')

  - name: condition-ready
    description: It says itself that it works, so tenure status calls it healthy and not only applied.
    when: variables.unnamed && variables.saysReady
    healthy: allow
    reason: Ready

  - name: no-status-yet
    description: Its controller has not reported yet, and may still do so.
    when: variables.unnamed && expectsStatus && variables.silent && !elapsed(created, duration('30s'))
    healthy: deny
    reason: Progressing

  - name: condition-reports-trouble
    description: A condition such as Error is True, one such as Synced is False, or one is False because of a failure.
    when: variables.unnamed && variables.bad + variables.failing + variables.blamed != []
    healthy: deny
    message: "(variables.bad + variables.failing + variables.blamed)[0].?message.orValue('')"

  - name: condition-pending
    description: A condition such as Synced is not met yet or is about an earlier spec, or one such as Provisioning is True.
    when: >-
      variables.unnamed &&
      (variables.unmet != variables.failing || !variables.saysReady && variables.busy + variables.undecided != [])
    healthy: deny
    reason: Progressing

  - name: phase-failed
    description: Its phase, state or health names a failure.
    when: variables.unnamed && variables.badWords != [] && !variables.saysReadyNow
    healthy: deny
    message: observed.status.?message.orValue(variables.badWords[0])

  - name: part-failed
    description: A part of its status names a failure, and nothing says that the whole works.
    when: variables.unnamed && variables.failedParts != [] && !variables.saysItWorks
    healthy: deny
    message: variables.failedParts[0]

  - name: part-in-progress
    description: A part of its status is on its way, and nothing says that the whole works.
    when: variables.unnamed && variables.busyParts != [] && !variables.saysItWorks
    healthy: deny
    reason: Progressing
    message: variables.busyParts[0]

  - name: phase-in-progress
    description: Its phase or state says that it is on its way.
    when: variables.unnamed && variables.busyWords != [] && !variables.saysReadyNow
    healthy: deny
    reason: Progressing
    message: variables.busyWords[0]

  - name: paused-on-purpose
    description: It is paused or suspended, by its spec or by its own account.
    when: >-
      variables.unnamed && (variables.pausedWords != [] || variables.isTrue.exists(t, t in ['Paused', 'Suspended']) ||
        ['paused', 'suspend', 'suspended'].exists(key, observed.?spec[?key].orValue(false) == true))
    healthy: deny
    reason: Paused

  - name: error-in-status
    description: Its status has an error, and does not say that it is ready.
    when: variables.unnamed && variables.errors != [] && !variables.saysReady
    healthy: deny
    message: variables.errors[0]

  - name: too-few-ready
    description: Fewer replicas are ready than it asks for.
    when: variables.unnamed && variables.counted && variables.serving < variables.wanted
    healthy: deny
    reason: Progressing
    message: string(variables.serving) + ' of ' + string(variables.wanted) + ' replicas are ready'

  - name: fraction-not-ready
    description: A count such as 1/3 says that not all are ready.
    when: variables.unnamed && variables.shortFractions != []
    healthy: deny
    reason: Progressing
    message: variables.shortFractions[0] + ' are ready'
