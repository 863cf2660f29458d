# Alerting rules for Prometheus. In a PrometheusRule, this is the spec.
groups:
  - name: tenure
    rules:
      - alert: TenureFailover
        # A counter starts at 1 with its first eviction, which increase() would miss.
        expr: |
          sum by (cluster) (
            tenure_evictions_total{rule=~".*failover-.*"}
            - (tenure_evictions_total offset 15m or tenure_evictions_total * 0)
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Objects have failed over from {{ $labels.cluster }}."
          description: "Nothing moves back by itself. Once the cluster is healthy, run tenure rebalance."

      - alert: TenureNowhereToGo
        expr: tenure_stranded_copies > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects would leave {{ $labels.cluster }}, and no other cluster takes their place."
          description: "tenure drain {{ $labels.cluster }} --dry-run lists them. Add room, or select another cluster."

      - alert: TenureMoveStuck
        expr: time() - tenure_leaving_since_timestamp_seconds > 30 * 60
        labels: {severity: warning}
        annotations:
          summary: "A copy has been leaving {{ $labels.cluster }} for more than half an hour."
          description: "Its replacement is not healthy. tenure status says why."

      - alert: TenureRolloutStuck
        # Set this above your longest soak time.
        expr: time() - tenure_held_since_timestamp_seconds > 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "A change for {{ $labels.cluster }} has not advanced for more than an hour."
          description: "An earlier stage is not healthy, or a rule holds the change back. tenure status says which."

      - alert: TenureRuleFails
        expr: increase(tenure_rule_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} fails, and blocks objects."

      - alert: TenureRulesRefused
        expr: tenure_rules_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An edit of the rules is refused. tenure rules --live says why."

      - alert: TenureRulesHeld
        expr: tenure_rules_held == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An edit of the rules waits for an approval. tenure rules --live says what it would do."

      - alert: TenureStandsStill
        expr: tenure_standing_still == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The controller writes nothing, as Karmada is back or an adoption has not finished. tenure status says which."
