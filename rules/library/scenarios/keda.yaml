apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: The library's rules in keda.yaml
clusters: [member1, member2]
steps:
  - name: the objects go to both members, with what they need
    apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: pull}}
      - {apiVersion: v1, kind: Secret, metadata: {name: queue}}
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, spec: {triggers: [{authenticationRef: {name: demo}}]}}
      - {apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {name: demo}, spec: {secretTargetRef: [{name: queue}]}}
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {name: demo}, spec: {jobTargetRef: {template: {spec: {imagePullSecrets: [{name: pull}]}}}}}
      - {apiVersion: eventing.keda.sh/v1alpha1, kind: CloudEventSource, metadata: {name: demo}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: all}
        spec:
          propagateDeps: true
          placement: {}
          resourceSelectors:
            - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject}
            - {apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication}
            - {apiVersion: keda.sh/v1alpha1, kind: ScaledJob}
            - {apiVersion: eventing.keda.sh/v1alpha1, kind: CloudEventSource}
    expect:
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: pull}}}
      - {cluster: member1, object: {apiVersion: v1, kind: Secret, metadata: {name: queue}}}

  - name: ScaledObject is denied by keda-not-ready
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'False', reason: Error}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-scaledobject-1fca2dfc3a},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'keda-not-ready' in object.status.manifestStatuses[1].status.healthRules"

  - name: ScaledObject is denied by keda-not-ready-yet
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: []}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-scaledobject-1fca2dfc3a},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Progressing}}]}}
        that: "'keda-not-ready-yet' in object.status.manifestStatuses[1].status.healthRules"

  - name: ScaledObject is healthy
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-scaledobject-1fca2dfc3a},
          status: {manifestStatuses: [{health: Healthy}, {}]}}

  - name: ScaledObject is denied by keda-fallback
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-scaledobject-1fca2dfc3a},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'keda-fallback' in object.status.manifestStatuses[1].status.healthRules"

  - name: ScaledJob is denied by keda-paused
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'True'}, {type: Paused, status: 'True'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-scaledjob-8e0d5746b0},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: Paused}}]}}
        that: "'keda-paused' in object.status.manifestStatuses[1].status.healthRules"

  - name: CloudEventSource is denied by keda-event-source-inactive
    cluster: member1
    patch:
      - {apiVersion: eventing.keda.sh/v1alpha1, kind: CloudEventSource, metadata: {name: demo}, status: {conditions: [{type: Active, status: 'False'}]}}
    expect:
      - object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {namespace: karmada-es-member1, name: demo-cloudeventsource-d6b5dad0c0},
          status: {manifestStatuses: [{health: Unhealthy}, {status: {healthReason: null}}]}}
        that: "'keda-event-source-inactive' in object.status.manifestStatuses[1].status.healthRules"

  - name: one ScaledObject reports
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'False'}]}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'True'}]}}
    expect:
      - object: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}}
        that: "object.status.conditions.exists(c, c.type == 'Fallback' && c.status == 'True')"

  - name: one ScaledObject reports
    cluster: member1
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: null, hpaName: keda-hpa-demo}}

  - name: so does the other, and the hub speaks for both
    cluster: member2
    patch:
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {conditions: null, hpaName: keda-hpa-demo}}
    expect:
      - object: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: demo}, status: {hpaName: keda-hpa-demo}}

  - name: by keda-scales, a Deployment that leaves its count to a ScaledObject is not divided
    apply:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}, spec: {template: {spec: {containers: [{name: app, image: app}]}}}}
      - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: worker}, spec: {scaleTargetRef: {name: worker}}}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: worker}
        spec:
          placement: {replicaScheduling: {replicaSchedulingType: Divided}}
          resourceSelectors:
            - {apiVersion: apps/v1, kind: Deployment, name: worker}
            - {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: worker}
    expect:
      - {cluster: member1, object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}}}
      - {cluster: member2, object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}}}
