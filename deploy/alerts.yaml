# Prometheus alert rules. Load this file with rule_files, and scrape each pipeline as a
# job of its own whose name begins with "garnish". docs/alerts.md says what to do for each.
groups:
  - name: garnish
    rules:
      - alert: GarnishDown
        expr: up{job=~"garnish.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer"

      - alert: GarnishFailing
        expr: garnish_health_reason_seconds{verdict="failing"} > 60
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} holds events up: {{ $labels.kind }}, {{ $labels.subject }}"

      - alert: GarnishDegraded
        expr: garnish_health_reason_seconds{verdict="degraded"} > 600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} may give stale or incomplete results: {{ $labels.kind }}, {{ $labels.subject }}"

      - alert: GarnishSlowToStart
        expr: garnish_health{verdict="starting"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} is still loading"

      - alert: GarnishTasksUnowned
        expr: max by (job) (garnish_group_unowned_tasks) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.job }} runs {{ $value }} of its tasks"

      - alert: GarnishFallingBehind
        expr: >-
          max by (job) (garnish_group_lag_records > 10000 and deriv(garnish_group_lag_records[10m]) > 0)
          or max by (job) (garnish_lag_records > 10000 and deriv(garnish_lag_records[10m]) > 0)
          or max by (job) (garnish_input_remaining_bytes > 1e8 and deriv(garnish_input_remaining_bytes[10m]) > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.job }} is large and growing"

      - alert: GarnishMissesRising
        expr: >-
          sum by (job, step) (rate(garnish_join_misses_total[10m]))
          / (sum by (job, step) (rate(garnish_join_misses_total[10m])) + sum by (job, step) (rate(garnish_join_hits_total[10m])))
          > 0.05 + (
          sum by (job, step) (rate(garnish_join_misses_total[1d]))
          / (sum by (job, step) (rate(garnish_join_misses_total[1d])) + sum by (job, step) (rate(garnish_join_hits_total[1d]))))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the lookups of {{ $labels.step }} in {{ $labels.job }} miss, well above the day's share"

      - alert: GarnishEventsPilingUp
        expr: sum by (job, step) (garnish_parked_events) > 10000 and sum by (job, step) (deriv(garnish_parked_events[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events wait in {{ $labels.step }} of {{ $labels.job }}, and more keep coming"

      - alert: GarnishBadEvents
        expr: sum by (job) (rate(garnish_errors_total[10m])) > 0.01 * sum by (job) (rate(garnish_events_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the events of {{ $labels.job }} go to on_error"

      - alert: GarnishLateEventsLost
        expr: sum by (job, step) (increase(garnish_late_events_total{outcome=~"dropped|failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.step }} of {{ $labels.job }} has left out events that came too late"

      - alert: GarnishSlotRetainsLog
        expr: garnish_replication_retained_bytes > 10 * 2^30
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "PostgreSQL keeps {{ $value | humanize1024 }}B of log for slot {{ $labels.slot }}"
