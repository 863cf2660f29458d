# Tenure's image. The default, tenure:<version>, suits only an image that is already on the nodes.
image: ""
imagePullSecrets: []

# For every pod of the release.
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}

controller:
  replicas: 2
  # Merged over the requests of tenure install.
  resources: {}
  extraArgs: []

# Needs the Prometheus Operator's CRDs.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s

# Set one of hub.enabled and hub.existing.
hub:
  # Bring a hub: etcd, API servers and their controller manager.
  enabled: false
  # Use a hub that you have: "host" for this cluster, or "remote" for one that tenure install --no-pods has connected.
  existing: ""

  # The names and addresses by which people and agents reach the hub. They go into its certificate.
  hosts: []
  service:
    type: ClusterIP
    annotations: {}
    loadBalancerSourceRanges: []

  apiServer:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 1Gi}
    extraArgs: []
    # Identity providers, as in the field jwt of an AuthenticationConfiguration.
    jwt: []
    # The rules of the audit policy. The log is the API servers' standard output.
    auditRules:
      - level: None
        nonResourceURLs: [/livez*, /readyz*, /healthz*]
      - level: None
        verbs: [get, update, patch]
        resources: [{group: coordination.k8s.io, resources: [leases]}]
      # The answer to a malformed patch quotes the whole object, and even this level logs an error's text.
      - level: Metadata
        verbs: [patch]
        resources:
          - {group: "", resources: [secrets]}
          - {group: work.karmada.io, resources: [works, works/status]}
          - {group: policy.karmada.io, resources: [overridepolicies, clusteroverridepolicies]}
        omitStages: [ResponseComplete]
      - level: Metadata
        omitStages: [RequestReceived]

  controllerManager:
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    replicas: 2
    resources:
      requests: {cpu: 50m, memory: 128Mi}
    extraArgs: []

  etcd:
    image: gcr.io/etcd-development/etcd:v3.6.7
    resources:
      requests: {cpu: 250m, memory: 512Mi}
    extraArgs: []
    # For each of the three members. Kubernetes refuses a later change.
    storage: {size: 16Gi, className: ""}

  snapshots:
    schedule: "17 * * * *"
    # The latest snapshots, and the last one of each of so many days.
    keep: 24
    keepDaily: 7
    storage: {size: 32Gi, className: ""}

  # While a snapshot is named here, the hub is stopped, and Jobs put the snapshot on etcd's volumes.
  restore:
    snapshot: ""
    # Raise it to go back to the same snapshot again.
    attempt: 1
