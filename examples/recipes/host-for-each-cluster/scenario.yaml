apiVersion: tenure.dev/v1alpha1
kind: Scenario
name: An Ingress has a host name for each cluster
clusters: [member1, member2]
steps:
  - name: the fleet's name becomes the cluster's, and other hosts stay
    rules: [rules.yaml]
    apply:
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: shop}
        spec:
          tls: [{hosts: [shop.fleet.example.com], secretName: shop-tls}]
          rules:
            - host: shop.fleet.example.com
              http: &http
                paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
            - {host: www.example.com, http: *http}
            - {http: *http}
      - apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: shop}
        spec:
          resourceSelectors: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}]
          placement: {clusterAffinity: {clusterNames: [member1, member2]}}
    expect:
      - &member1
        cluster: member1
        object:
          apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: shop}
          spec:
            tls: [{hosts: [shop.member1.example.com]}]
            rules: [{host: shop.member1.example.com}, {host: www.example.com}, {host: null}]
      - cluster: member2
        object:
          apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: shop}
          spec:
            tls: [{hosts: [shop.member2.example.com]}]
            rules: [{host: shop.member2.example.com}, {host: www.example.com}, {host: null}]

  - name: a tenant can do the same for one object, with an OverridePolicy that names each cluster
    apply:
      - apiVersion: policy.karmada.io/v1alpha1
        kind: OverridePolicy
        metadata: {name: shop}
        spec:
          resourceSelectors: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}]
          overrideRules:
            - targetCluster: {clusterNames: [member2]}
              overriders:
                plaintext:
                  - {path: /spec/rules/0/host, operator: replace, value: shop.example.org}
                  - {path: /spec/tls/0/hosts/0, operator: replace, value: shop.example.org}
    expect:
      - *member1
      - cluster: member2
        object:
          apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: shop}
          spec:
            tls: [{hosts: [shop.example.org]}]
            rules: [{host: shop.example.org}, {host: www.example.com}, {host: null}]
