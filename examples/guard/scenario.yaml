apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: An edit that restarts pods in production is held
clusters: [member1, member2]
steps:
  - name: A Deployment runs in both clusters
    rules: [rules.yaml]
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: web}
        spec:
          resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: "nginx:1.27"}]}

  - name: A mirror for all clusters is held, and changes nothing
    rules:
      - rules.yaml
      - name: mirror
        set: [{path: "$pod.containers[*].image", to: "'mirror.example.com/' + value"}]
    expect:
      - rules: held
      - cluster: member1
        object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{image: "nginx:1.27"}]}}}}

  - name: One for the other cluster takes effect by itself
    rules:
      - rules.yaml
      - name: mirror
        when: cluster.metadata.name == 'member1'
        set: [{path: "$pod.containers[*].image", to: "'mirror.example.com/' + value"}]
    expect:
      - rules: accepted
      - cluster: member1
        object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{image: "mirror.example.com/nginx:1.27"}]}}}}
