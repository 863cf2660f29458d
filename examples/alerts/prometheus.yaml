# Alerting rules for Prometheus. In a PrometheusRule, this is the spec.
#
# A series that one scrape has missed, or that another replica reports now, must neither end an alert nor begin one.
# So each rule looks back for two minutes or more, and leaves out which process has reported.
groups:
  - name: tenure
    rules:
      - alert: TenureControllerDown
        expr: absent_over_time(tenure_leading[2m]) unless on () max(last_over_time(tenure_standing_still[2m])) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No controller is at work, or none is scraped."
          description: "Copies keep running. No change arrives, and nothing fails over."

      - alert: TenureStandsStill
        expr: max(last_over_time(tenure_standing_still[2m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The controller writes nothing, as Karmada is back or an adoption has not finished. tenure status says which."

      - alert: TenureClusterNotReady
        expr: max by (cluster) (last_over_time(tenure_cluster_ready[2m])) == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The member {{ $labels.cluster }} is not ready."
          description: "kubectl describe cluster {{ $labels.cluster }} says why."

      - alert: TenureEchoFails
        expr: max(last_over_time(tenure_echo_failing[2m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The controller cannot tell whether agents run, so none of their members fails over. Its log says why."

      - alert: TenureCredentialExpires
        # A token of a day is renewed long before this. Lower it if your tokens are shorter.
        expr: last_over_time(tenure_credential_expiry_timestamp_seconds[2m]) - time() < 4 * 60 * 60
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The credential of {{ $labels.instance }} for {{ or $labels.cluster \"the hub\" }} has not been renewed, and has less than four hours left."
          description: "The log of that process says why."

      - alert: TenureCopiesFail
        expr: max by (cluster) (last_over_time(tenure_copies{state="Failed"}[2m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} copies have failed in {{ $labels.cluster }}."
          description: "tenure status --cluster {{ $labels.cluster }} lists them."

      - alert: TenureFailover
        expr: time() - max by (cluster) (last_over_time(tenure_last_eviction_timestamp_seconds{rule=~".*failover-.*"}[15m])) < 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "Objects have failed over from {{ $labels.cluster }}."
          description: "Nothing moves back by itself. Once the cluster is healthy, run tenure rebalance."

      - alert: TenureNowhereToGo
        expr: max by (cluster) (last_over_time(tenure_stranded_copies[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects would leave {{ $labels.cluster }}, and no other cluster takes their place."
          description: "tenure drain {{ $labels.cluster }} --dry-run lists them. Add room, or select another cluster."

      - alert: TenureMoveStuck
        expr: time() - max by (cluster) (last_over_time(tenure_leaving_since_timestamp_seconds[2m])) > 30 * 60
        labels: {severity: warning}
        annotations:
          summary: "A copy has been leaving {{ $labels.cluster }} for more than half an hour."
          description: "Its replacement is not healthy. tenure status says why."

      - alert: TenureRolloutStuck
        # Set this above your longest soak time.
        expr: time() - max by (cluster) (last_over_time(tenure_held_since_timestamp_seconds[2m])) > 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "A change for {{ $labels.cluster }} has not advanced for more than an hour."
          description: "An earlier stage is not healthy, or a rule holds the change back. tenure status says which."

      - alert: TenureRuleFails
        expr: time() - max by (rule) (last_over_time(tenure_last_rule_error_timestamp_seconds[15m])) < 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} fails, and blocks objects."

      - alert: TenureRulesRefused
        expr: max(last_over_time(tenure_rules_refused[2m])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An edit of the rules is refused. tenure rules --live says why."

      - alert: TenureRulesHeld
        expr: max(last_over_time(tenure_rules_held[2m])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An edit of the rules waits for an approval. tenure rules --live says what it would do."
