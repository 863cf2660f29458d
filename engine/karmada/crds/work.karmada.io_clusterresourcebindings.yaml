---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: clusterresourcebindings.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterResourceBinding
    listKind: ClusterResourceBindingList
    plural: clusterresourcebindings
    shortNames:
    - crb
    singular: clusterresourcebinding
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: FullyApplied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].status
      name: Healthy
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].message
      name: Clusters
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: ClusterResourceBinding records where a cluster-scoped object
          is placed.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec joins an object to the clusters that it is placed on.
            properties:
              clusters:
                description: Where the object is.
                items:
                  description: TargetCluster is a cluster and its share of the replicas.
                  properties:
                    components:
                      description: Tenure leaves it unchanged.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      type: string
                    replicas:
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              conflictResolution:
                default: Abort
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: Failover moves workloads away from failures.
                properties:
                  application:
                    description: ApplicationFailover reacts to an unhealthy workload.
                    properties:
                      decisionConditions:
                        description: DecisionConditions says how long a failure is
                          tolerated.
                        properties:
                          tolerationSeconds:
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        format: int32
                        type: integer
                      purgeMode:
                        description: Immediately and Graciously are older names of
                          Directly and Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: StatePreservation carries status over to the
                          new cluster.
                        properties:
                          rules:
                            items:
                              description: StateRule turns one status field into a
                                label.
                              properties:
                                aliasLabelName:
                                  type: string
                                jsonPath:
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: ClusterFailover reacts to an unhealthy cluster.
                    properties:
                      purgeMode:
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: StatePreservation carries status over to the
                          new cluster.
                        properties:
                          rules:
                            items:
                              description: StateRule turns one status field into a
                                label.
                              properties:
                                aliasLabelName:
                                  type: string
                                jsonPath:
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              gracefulEvictionTasks:
                description: The clusters that the object is leaving. Each keeps its
                  copy until the purge rules allow its removal.
                items:
                  description: EvictionTask is a copy that is leaving its cluster.
                  properties:
                    creationTimestamp:
                      description: When it began to leave.
                      format: date-time
                      type: string
                    fromCluster:
                      type: string
                    producer:
                      type: string
                    reason:
                      description: PlacementChanged, Evicted, NoShare or NotChosen.
                      type: string
                    replicas:
                      description: The replicas that it had, and gets back if its
                        cluster is placed again.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: Set it to false to remove a copy that the purgeMode
                        Never keeps.
                      type: boolean
                  required:
                  - fromCluster
                  - producer
                  - reason
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              placement:
                description: Placement chooses clusters and shares replicas among
                  them.
                properties:
                  clusterAffinities:
                    description: Selections that are tried in turn, in place of clusterAffinity.
                    items:
                      description: AffinityGroup is one of several selections, tried
                        in turn.
                      properties:
                        affinityName:
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          items:
                            type: string
                          type: array
                        exclude:
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: FieldSelector selects clusters by provider,
                            region or zone.
                          properties:
                            matchExpressions:
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: |-
                            A label selector is a label query over a set of resources. The result of matchLabels and
                            matchExpressions are ANDed. An empty label selector matches all objects. A null
                            label selector matches no objects.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further clusters, for the replicas that do
                            not fit into those before them.
                          items:
                            description: NamedAffinity is a selection of clusters
                              with a name.
                            properties:
                              affinityName:
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                items:
                                  type: string
                                type: array
                              exclude:
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: FieldSelector selects clusters by provider,
                                  region or zone.
                                properties:
                                  matchExpressions:
                                    items:
                                      description: |-
                                        A node selector requirement is a selector that contains values, a key, and an operator
                                        that relates the key and values.
                                      properties:
                                        key:
                                          description: The label key that the selector
                                            applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            Represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                          type: string
                                        values:
                                          description: |-
                                            An array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. If the operator is Gt or Lt, the values
                                            array must have a single element, which will be interpreted as an integer.
                                            This array is replaced during a strategic merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: |-
                                  A label selector is a label query over a set of resources. The result of matchLabels and
                                  matchExpressions are ANDed. An empty label selector matches all objects. A null
                                  label selector matches no objects.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: The clusters that are selected; all, if absent.
                    properties:
                      clusterNames:
                        items:
                          type: string
                        type: array
                      exclude:
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: FieldSelector selects clusters by provider, region
                          or zone.
                        properties:
                          matchExpressions:
                            items:
                              description: |-
                                A node selector requirement is a selector that contains values, a key, and an operator
                                that relates the key and values.
                              properties:
                                key:
                                  description: The label key that the selector applies
                                    to.
                                  type: string
                                operator:
                                  description: |-
                                    Represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                  type: string
                                values:
                                  description: |-
                                    An array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. If the operator is Gt or Lt, the values
                                    array must have a single element, which will be interpreted as an integer.
                                    This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: |-
                          A label selector is a label query over a set of resources. The result of matchLabels and
                          matchExpressions are ANDed. An empty label selector matches all objects. A null
                          label selector matches no objects.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are tolerated.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared; duplicated, if absent.
                    properties:
                      replicaDivisionPreference:
                        description: Aggregated fills as few clusters as it can; Weighted
                          is the default.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: WeightPreference weighs clusters by free capacity,
                          else by a list.
                        properties:
                          dynamicWeight:
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            items:
                              description: StaticWeight gives each selected cluster
                                a weight.
                              properties:
                                targetCluster:
                                  description: ClusterAffinity selects the clusters
                                    that meet all of its parts.
                                  properties:
                                    clusterNames:
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: FieldSelector selects clusters
                                        by provider, region or zone.
                                      properties:
                                        matchExpressions:
                                          items:
                                            description: |-
                                              A node selector requirement is a selector that contains values, a key, and an operator
                                              that relates the key and values.
                                            properties:
                                              key:
                                                description: The label key that the
                                                  selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  Represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                                type: string
                                              values:
                                                description: |-
                                                  An array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. If the operator is Gt or Lt, the values
                                                  array must have a single element, which will be interpreted as an integer.
                                                  This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: |-
                                        A label selector is a label query over a set of resources. The result of matchLabels and
                                        matchExpressions are ANDed. An empty label selector matches all objects. A null
                                        label selector matches no objects.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How many clusters, regions, zones, providers or values
                      of a label are used.
                    items:
                      description: SpreadConstraint bounds the number of cluster groups
                        in use.
                      properties:
                        maxGroups:
                          description: Unbounded, if absent.
                          type: integer
                        minGroups:
                          description: 1, if absent.
                          type: integer
                        spreadByField:
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Unsupported.
                    properties:
                      affinity:
                        description: WorkloadGroup groups workloads by a label.
                        properties:
                          groupByLabelKey:
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: WorkloadGroup groups workloads by a label.
                        properties:
                          groupByLabelKey:
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                type: boolean
              propagateDeps:
                type: boolean
              replicas:
                description: The object's replica count, if it has one.
                format: int32
                type: integer
              requiredBy:
                description: The bindings of the objects that depend on this one.
                  It is also sent to their clusters.
                items:
                  description: Dependant is a binding whose object needs another,
                    and the clusters in which it does.
                  properties:
                    clusters:
                      items:
                        description: TargetCluster is a cluster and its share of the
                          replicas.
                        properties:
                          components:
                            description: Tenure leaves it unchanged.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          name:
                            type: string
                          replicas:
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: Changing this value chooses the clusters and divides
                  the replicas again, from scratch.
                format: date-time
                type: string
              resource:
                description: The object on the hub.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedulerName:
                type: string
              suspension:
                description: Suspension is the policy's, and what only a binding can
                  suspend.
                properties:
                  dispatching:
                    type: boolean
                  dispatchingOnClusters:
                    description: ClusterNames names clusters.
                    properties:
                      clusterNames:
                        items:
                          type: string
                        type: array
                    type: object
                  scheduling:
                    description: While it is true, the clusters and their shares stay
                      as they are, and a new object goes nowhere. A queue such as
                      Volcano's sets it.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - resource
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Status says how far placement and dispatch have progressed.
            properties:
              aggregatedStatus:
                items:
                  description: ClusterStatus says whether one cluster has the object,
                    or why not, and how the copy is.
                  properties:
                    applied:
                      type: boolean
                    appliedMessage:
                      type: string
                    clusterName:
                      type: string
                    health:
                      description: Healthy, Unhealthy or Unknown.
                      type: string
                    status:
                      description: The copy's status.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              history:
                description: Part of what tenure history prints.
                type: string
              schedulerObservingAffinityName:
                description: The term of clusterAffinities that is in use.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
