---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: clusteroverridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    shortNames:
    - cop
    singular: clusteroverridepolicy
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterOverridePolicy changes the copies of objects of any namespace,
          or of none, cluster by cluster.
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
            description: OverrideSpec says which objects are changed, for which clusters,
              and how.
            properties:
              overrideRules:
                description: Every rule that selects the cluster applies, as listed.
                items:
                  description: OverrideRule changes the copies in some clusters.
                  properties:
                    overriders:
                      description: 'Overriders are the changes of a rule. They apply
                        in this order: image, command, args, labels, annotations,
                        field, plaintext.'
                      properties:
                        annotationsOverrider:
                          items:
                            description: MetadataOverrider changes the object's own
                              labels or annotations.
                            properties:
                              operator:
                                description: add sets keys; replace sets only those
                                  that exist; remove drops them, whatever their values.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                type: object
                            required:
                            - operator
                            type: object
                          type: array
                        argsOverrider:
                          items:
                            description: CommandOverrider changes the command or the
                              args of a container.
                            properties:
                              containerName:
                                type: string
                              operator:
                                description: add appends the values; remove drops
                                  every item that equals one of them.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        commandOverrider:
                          items:
                            description: CommandOverrider changes the command or the
                              args of a container.
                            properties:
                              containerName:
                                type: string
                              operator:
                                description: add appends the values; remove drops
                                  every item that equals one of them.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        fieldOverrider:
                          items:
                            description: FieldOverrider patches the JSON or the YAML
                              that a string holds.
                            properties:
                              fieldPath:
                                description: A JSON Pointer to the string, such as
                                  /data/config.yaml.
                                pattern: ^/
                                type: string
                              json:
                                description: The patch, if the string is JSON. It
                                  excludes yaml.
                                items:
                                  description: FieldPatch is one operation of a JSON
                                    Patch on the document in a string.
                                  properties:
                                    operator:
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON Pointer into the document.
                                      pattern: ^(/|$)
                                      type: string
                                    value:
                                      description: Needed by add and replace, and
                                        refused by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - operator
                                  - subPath
                                  type: object
                                type: array
                              yaml:
                                description: The patch, if the string is YAML. It
                                  excludes json.
                                items:
                                  description: FieldPatch is one operation of a JSON
                                    Patch on the document in a string.
                                  properties:
                                    operator:
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON Pointer into the document.
                                      pattern: ^(/|$)
                                      type: string
                                    value:
                                      description: Needed by add and replace, and
                                        refused by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - operator
                                  - subPath
                                  type: object
                                type: array
                            required:
                            - fieldPath
                            type: object
                          type: array
                        imageOverrider:
                          items:
                            description: ImageOverrider changes one component of [registry/]repository[:tag][@digest].
                            properties:
                              component:
                                enum:
                                - Registry
                                - Repository
                                - Tag
                                type: string
                              operator:
                                description: add appends the value to the component.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              predicate:
                                description: The one image to change; that of every
                                  container, if absent.
                                properties:
                                  path:
                                    description: A JSON Pointer, such as /spec/template/spec/initContainers/0/image.
                                    pattern: ^/
                                    type: string
                                required:
                                - path
                                type: object
                              value:
                                type: string
                            required:
                            - component
                            - operator
                            type: object
                          type: array
                        labelsOverrider:
                          items:
                            description: MetadataOverrider changes the object's own
                              labels or annotations.
                            properties:
                              operator:
                                description: add sets keys; replace sets only those
                                  that exist; remove drops them, whatever their values.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                type: object
                            required:
                            - operator
                            type: object
                          type: array
                        plaintext:
                          items:
                            description: PlaintextOverrider is one operation of a
                              JSON Patch on the object.
                            properties:
                              operator:
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              path:
                                description: A JSON Pointer, such as /spec/replicas.
                                pattern: ^(/|$)
                                type: string
                              value:
                                description: What add and replace write; null, if
                                  absent.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - path
                            type: object
                          type: array
                      type: object
                    targetCluster:
                      description: The clusters whose copies are changed; all, if
                        absent.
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
                      type: object
                  required:
                  - overriders
                  type: object
                type: array
              overriders:
                description: With targetCluster, the older way to write a single rule.
                properties:
                  annotationsOverrider:
                    items:
                      description: MetadataOverrider changes the object's own labels
                        or annotations.
                      properties:
                        operator:
                          description: add sets keys; replace sets only those that
                            exist; remove drops them, whatever their values.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - operator
                      type: object
                    type: array
                  argsOverrider:
                    items:
                      description: CommandOverrider changes the command or the args
                        of a container.
                      properties:
                        containerName:
                          type: string
                        operator:
                          description: add appends the values; remove drops every
                            item that equals one of them.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  commandOverrider:
                    items:
                      description: CommandOverrider changes the command or the args
                        of a container.
                      properties:
                        containerName:
                          type: string
                        operator:
                          description: add appends the values; remove drops every
                            item that equals one of them.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  fieldOverrider:
                    items:
                      description: FieldOverrider patches the JSON or the YAML that
                        a string holds.
                      properties:
                        fieldPath:
                          description: A JSON Pointer to the string, such as /data/config.yaml.
                          pattern: ^/
                          type: string
                        json:
                          description: The patch, if the string is JSON. It excludes
                            yaml.
                          items:
                            description: FieldPatch is one operation of a JSON Patch
                              on the document in a string.
                            properties:
                              operator:
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON Pointer into the document.
                                pattern: ^(/|$)
                                type: string
                              value:
                                description: Needed by add and replace, and refused
                                  by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - subPath
                            type: object
                          type: array
                        yaml:
                          description: The patch, if the string is YAML. It excludes
                            json.
                          items:
                            description: FieldPatch is one operation of a JSON Patch
                              on the document in a string.
                            properties:
                              operator:
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON Pointer into the document.
                                pattern: ^(/|$)
                                type: string
                              value:
                                description: Needed by add and replace, and refused
                                  by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - operator
                            - subPath
                            type: object
                          type: array
                      required:
                      - fieldPath
                      type: object
                    type: array
                  imageOverrider:
                    items:
                      description: ImageOverrider changes one component of [registry/]repository[:tag][@digest].
                      properties:
                        component:
                          enum:
                          - Registry
                          - Repository
                          - Tag
                          type: string
                        operator:
                          description: add appends the value to the component.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        predicate:
                          description: The one image to change; that of every container,
                            if absent.
                          properties:
                            path:
                              description: A JSON Pointer, such as /spec/template/spec/initContainers/0/image.
                              pattern: ^/
                              type: string
                          required:
                          - path
                          type: object
                        value:
                          type: string
                      required:
                      - component
                      - operator
                      type: object
                    type: array
                  labelsOverrider:
                    items:
                      description: MetadataOverrider changes the object's own labels
                        or annotations.
                      properties:
                        operator:
                          description: add sets keys; replace sets only those that
                            exist; remove drops them, whatever their values.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - operator
                      type: object
                    type: array
                  plaintext:
                    items:
                      description: PlaintextOverrider is one operation of a JSON Patch
                        on the object.
                      properties:
                        operator:
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        path:
                          description: A JSON Pointer, such as /spec/replicas.
                          pattern: ^(/|$)
                          type: string
                        value:
                          description: What add and replace write; null, if absent.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - operator
                      - path
                      type: object
                    type: array
                type: object
              resourceSelectors:
                description: The objects that are changed; all, if absent. One matching
                  selector is enough.
                items:
                  description: |-
                    ResourceSelector selects objects of one kind: by name, else by labels, else all.
                    With * for both apiVersion and kind, it selects objects of any kind by labels.
                  properties:
                    apiVersion:
                      pattern: ^([*]|[^*]*)$
                      type: string
                    kind:
                      pattern: ^([*]|[^*]*)$
                      type: string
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
                    name:
                      pattern: ^[^*]*$
                      type: string
                    namespace:
                      pattern: ^[^*]*$
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: '* must be both apiVersion and kind, with a labelSelector
                      and no name'
                    rule: (self.kind == '*') == (self.apiVersion == '*') && (self.kind
                      != '*' || has(self.labelSelector) && (!has(self.name) || size(self.name)
                      == 0))
                type: array
              targetCluster:
                description: With overriders, the older way to write a single rule.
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
            type: object
            x-kubernetes-validations:
            - message: targetCluster cannot stand beside overrideRules; move it into
                a rule
              rule: '!has(self.overrideRules) || !has(self.targetCluster)'
            - message: overriders cannot stand beside overrideRules; move them into
                a rule
              rule: '!has(self.overrideRules) || !has(self.overriders) || !(has(self.overriders.imageOverrider)
                || has(self.overriders.commandOverrider) || has(self.overriders.argsOverrider)
                || has(self.overriders.labelsOverrider) || has(self.overriders.annotationsOverrider)
                || has(self.overriders.fieldOverrider) || has(self.overriders.plaintext))'
        required:
        - spec
        type: object
    served: true
    storage: true
