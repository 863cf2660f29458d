# For promtool test rules. Time starts at 0, and there is a sample each minute. A failed scrape leaves "stale".
rule_files: [../../../examples/alerts/prometheus.yaml]
evaluation_interval: 1m
tests:
  - name: a dead controller is missed, although an agent is scraped
    interval: 1m
    input_series:
      - {series: 'tenure_leading{instance="one"}', values: 1x10 stale}
      - {series: 'tenure_standing_still{instance="agent"}', values: 0x30}
    alert_rule_test:
      - {alertname: TenureControllerDown, eval_time: 10m}
      - alertname: TenureControllerDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No controller is at work, or none is scraped.
              description: Copies keep running. No change arrives, and nothing fails over.

  - name: a change of leader is no outage
    interval: 1m
    input_series:
      - {series: 'tenure_leading{instance="one"}', values: 1x10 stale}
      - {series: 'tenure_leading{instance="two"}', values: _x13 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m}

  - name: a controller that stands still is not dead
    interval: 1m
    input_series:
      - {series: 'tenure_standing_still{instance="one"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenureControllerDown, eval_time: 20m}
      - alertname: TenureStandsStill
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The controller writes nothing, as Karmada is back or an adoption has not finished. tenure status says which.

  - name: the echo keeps failing, as the leader sees it
    interval: 1m
    input_series:
      - {series: 'tenure_echo_failing{instance="one"}', values: 1x10}
      - {series: 'tenure_echo_failing{instance="two"}', values: 0x10}
    alert_rule_test:
      - {alertname: TenureEchoFails, eval_time: 4m}
      - alertname: TenureEchoFails
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The controller cannot tell whether agents run, so none of their members fails over. Its log says why.

  - name: a member stays down across a failed scrape, and a short outage is none
    interval: 1m
    input_series:
      - {series: 'tenure_cluster_ready{cluster="a", instance="one"}', values: 1 0 0 stale 0x10}
      - {series: 'tenure_cluster_ready{cluster="b", instance="one"}', values: 1 1 0 0 1x10}
    alert_rule_test:
      - {alertname: TenureClusterNotReady, eval_time: 3m}
      - alertname: TenureClusterNotReady
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations: {summary: The member a is not ready., description: kubectl describe cluster a says why.}

  - name: credentials that are not renewed
    interval: 1m
    input_series:
      - {series: 'tenure_credential_expiry_timestamp_seconds{cluster="a", instance="one"}', values: 14700x30}
      - {series: 'tenure_credential_expiry_timestamp_seconds{cluster="b", instance="one"}', values: 14700x8 86400x20}
      - {series: 'tenure_credential_expiry_timestamp_seconds{instance="agent"}', values: 14700x30}
    alert_rule_test:
      - {alertname: TenureCredentialExpires, eval_time: 10m}
      - alertname: TenureCredentialExpires
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: a, instance: one}
            exp_annotations:
              summary: The credential of one for a has not been renewed, and has less than four hours left.
              description: The log of that process says why.
          - exp_labels: {severity: critical, instance: agent}
            exp_annotations:
              summary: The credential of agent for the hub has not been renewed, and has less than four hours left.
              description: The log of that process says why.

  - name: copies that have failed, and not those in progress
    interval: 1m
    input_series:
      - {series: 'tenure_copies{cluster="a", state="Failed"}', values: 2x20}
      - {series: 'tenure_copies{cluster="b", state="Progressing"}', values: 2x20}
    alert_rule_test:
      - {alertname: TenureCopiesFail, eval_time: 10m}
      - alertname: TenureCopiesFail
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations: {summary: 2 copies have failed in a., description: tenure status --cluster a lists them.}

  - name: the first failover counts, and neither a drain nor a failed scrape does
    interval: 1m
    input_series:
      - {series: 'tenure_last_eviction_timestamp_seconds{cluster="a", rule="failover-when-not-ready"}', values: _x5 290x24 stale 290x30}
      - {series: 'tenure_last_eviction_timestamp_seconds{cluster="b", rule="evict-when-drained"}', values: _x5 290x50}
    alert_rule_test:
      - alertname: TenureFailover
        eval_time: 5m
        exp_alerts: &failoverFromA
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations:
              summary: Objects have failed over from a.
              description: Nothing moves back by itself. Once the cluster is healthy, run tenure rebalance.
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="TenureFailover"}[39m])', eval_time: 60m}

  - name: a failover counts across a restart, and so does the first one after it
    interval: 1m
    input_series:
      - {series: 'tenure_last_eviction_timestamp_seconds{cluster="a", rule="failover-when-not-ready"}', values: 0x2 stale _x26 1790x5}
    alert_rule_test:
      - {alertname: TenureFailover, eval_time: 10m, exp_alerts: *failoverFromA}
      - {alertname: TenureFailover, eval_time: 25m}
      - {alertname: TenureFailover, eval_time: 30m, exp_alerts: *failoverFromA}

  - name: objects stay stranded across a change of leader
    interval: 1m
    input_series:
      - {series: 'tenure_stranded_copies{cluster="a", instance="one"}', values: 3x5 stale}
      - {series: 'tenure_stranded_copies{cluster="a", instance="two"}', values: _x7 3x5 stale}
    alert_rule_test:
      - alertname: TenureNowhereToGo
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations:
              summary: 3 objects would leave a, and no other cluster takes their place.
              description: tenure drain a --dry-run lists them. Add room, or select another cluster.
      - {alertname: TenureNowhereToGo, eval_time: 16m}

  - name: a move and a rollout that are stuck
    interval: 1m
    input_series:
      - {series: 'tenure_leaving_since_timestamp_seconds{cluster="a"}', values: 0x70}
      - {series: 'tenure_held_since_timestamp_seconds{cluster="b"}', values: 0x70}
    alert_rule_test:
      - {alertname: TenureMoveStuck, eval_time: 30m}
      - alertname: TenureMoveStuck
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations:
              summary: A copy has been leaving a for more than half an hour.
              description: Its replacement is not healthy. tenure status says why.
      - {alertname: TenureRolloutStuck, eval_time: 60m}
      - alertname: TenureRolloutStuck
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: b}
            exp_annotations:
              summary: A change for b has not advanced for more than an hour.
              description: An earlier stage is not healthy, or a rule holds the change back. tenure status says which.

  - name: the first failure of a rule counts
    interval: 1m
    input_series:
      - {series: 'tenure_last_rule_error_timestamp_seconds{rule="mine"}', values: _x5 290x30}
    alert_rule_test:
      - alertname: TenureRuleFails
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, rule: mine}
            exp_annotations: {summary: "The rule mine fails, and blocks objects."}
      - {alertname: TenureRuleFails, eval_time: 21m}

  - name: edits of the rules that do not take effect, as the leader sees them
    interval: 1m
    input_series:
      - {series: 'tenure_rules_refused{instance="one"}', values: 1x10}
      - {series: 'tenure_rules_held{instance="one"}', values: 1x10}
      - {series: 'tenure_rules_held{instance="two"}', values: 0x10}
    alert_rule_test:
      - {alertname: TenureRulesRefused, eval_time: 4m}
      - alertname: TenureRulesRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: An edit of the rules is refused. tenure rules --live says why.}
      - alertname: TenureRulesHeld
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: An edit of the rules waits for an approval. tenure rules --live says what it would do.}
