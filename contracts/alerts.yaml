# Prometheus alert rules for elitea-policy-server. List this file under `rule_files`, or use
# `groups` as the `spec` of a PrometheusRule.
groups:
  - name: elitea-policy
    rules:
      - alert: EliteaPlatformExecutionSuspended
        expr: max(elitea_safety_suspensions_active{scope="platform", source!="self_test"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: All agent execution is suspended.
      - alert: EliteaAgentBreakerStorm
        expr: sum(increase(elitea_breaker_storms_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Many agents fail at once, so the breaker stopped none. Look for a shared outage.
      - alert: EliteaAgentBreakerTripped
        expr: sum by (rule) (increase(elitea_breaker_trips_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The breaker stopped an agent on the rule {{ $labels.rule }}.
      - alert: EliteaExecutionSuspensionsActive
        expr: max by (scope) (elitea_safety_suspensions_active{scope!="platform", source!="self_test"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A suspension of the {{ $labels.scope }} scope has been active for 30 minutes.
      - alert: EliteaAgentBreakerPassFailing
        expr: sum(increase(elitea_breaker_pass_failures_total[15m])) >= 5
        labels: {severity: warning}
        annotations:
          summary: The breaker cannot do its passes, so failing agents are not stopped.
      - alert: EliteaKillSwitchSelfTestStale
        # Two periods of the default schedule. A new server first passes after ten minutes.
        expr: time() - max(elitea_kill_switch_selftest_last_success_timestamp) > 2 * 86400
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The kill switch has not passed its self-test for two days.
