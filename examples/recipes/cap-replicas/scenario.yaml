apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: A team's workloads have at most so many replicas in a cluster
clusters: [member1, member2]
steps:
  - name: a count within the cap is sent as it is
    rules: [rules.yaml]
    apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {example.com/max-replicas: "5"}}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: &web {name: web, namespace: team}
        spec:
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: "nginx:1.27"}]}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: *web
        spec:
          resourceSelectors:
            - {apiVersion: apps/v1, kind: Deployment}
            - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}
            - {apiVersion: batch/v1, kind: Job}
            - {apiVersion: batch/v1, kind: CronJob}
          propagateDeps: true
          placement: {}
    expect:
      - {cluster: member1, object: {apiVersion: apps/v1, kind: Deployment, metadata: *web, spec: {replicas: 3}}}

  - name: a higher one is cut down
    patch:
      - {apiVersion: apps/v1, kind: Deployment, metadata: *web, spec: {replicas: 50}}
    expect:
      - {cluster: member1, object: &capped {apiVersion: apps/v1, kind: Deployment, metadata: *web, spec: {replicas: 5}}}

  - name: so is a share, and what an override makes of it, whatever the object's own labels say
    patch:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: *web
        spec: {placement: {replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}}
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: OverridePolicy
        metadata: *web
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
          overrideRules:
            - targetCluster: {clusterNames: [member2]}
              overriders:
                plaintext: [{operator: replace, path: /spec/replicas, value: 500}]
                labelsOverrider: [{operator: add, value: {example.com/max-replicas: "500"}}]
    expect:
      - {cluster: member1, object: *capped}
      - cluster: member2
        object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team, labels: {example.com/max-replicas: "500"}}, spec: {replicas: 5}}

  - name: an autoscaler, a Job and a CronJob get no further
    apply:
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: *web
        spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 20, maxReplicas: 100}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: *web
        spec:
          schedule: "@daily"
          jobTemplate:
            spec: &job
              parallelism: 100
              template: {spec: {restartPolicy: Never, containers: [{name: work, image: "busybox:1"}]}}
      - {apiVersion: batch/v1, kind: Job, metadata: *web, spec: *job}
    patch:
      - {apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: *web, spec: {placement: {replicaScheduling: null}}}
    expect:
      - {cluster: member1, object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: *web, spec: {minReplicas: 5, maxReplicas: 5}}}
      - {cluster: member1, object: {apiVersion: batch/v1, kind: Job, metadata: *web, spec: {parallelism: 5}}}
      - {cluster: member1, object: {apiVersion: batch/v1, kind: CronJob, metadata: *web, spec: {jobTemplate: {spec: {parallelism: 5}}}}}
