apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: Webhooks and admission policies are off on the hub, and on in the members
steps:
  - name: the rules are in effect first
    rules: [rules.yaml]

  - name: the copies lose the condition that never holds, and keep the others
    apply:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: widgets}
        webhooks:
          - name: widgets.example.com
            admissionReviewVersions: [v1]
            sideEffects: None
            clientConfig: {service: {namespace: widgets, name: webhook}}
            rules: &widgets
              - {apiGroups: [widgets.example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
            matchConditions:
              - &never {name: not-on-the-hub, expression: "false"}
              - &own {name: has-a-spec, expression: has(object.spec)}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: widgets}
        spec:
          matchConstraints: {resourceRules: *widgets}
          matchConditions: [*never, *own]
          validations: [{expression: object.spec.size < 10}]
      - apiVersion: policy.karmada.io/v1alpha1
        kind: ClusterPropagationPolicy
        metadata: {name: widgets}
        spec:
          resourceSelectors:
            - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: widgets}
            - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, name: widgets}
          placement: {clusterAffinity: {clusterNames: [member1]}}
    expect:
      - object:
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          metadata: {name: widgets}
          webhooks: [{matchConditions: [*never, *own]}]
      - cluster: member1
        object:
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          metadata: {name: widgets}
          webhooks: [{matchConditions: [*own]}]
      - cluster: member1
        object:
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingAdmissionPolicy
          metadata: {name: widgets}
          spec: {matchConditions: [*own]}
