# Example Prometheus rules. The thresholds suit the default settings.
groups:
  - name: a2a-cluster
    rules:
      - alert: A2aDatabaseUnreachable
        expr: a2a_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'The node cannot reach PostgreSQL, and refuses requests' }
      - alert: A2aKafkaUnreachable
        expr: a2a_kafka_up == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'The node polls PostgreSQL every 50 ms until Kafka is back' }
      - alert: A2aRequestsFailing
        expr: sum(rate(a2a_requests_total{outcome=~"INTERNAL|UNAVAILABLE"}[5m])) / sum(rate(a2a_requests_total[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations: { summary: 'More than 2% of requests fail in the server' }
      - alert: A2aTurnsWaiting
        expr: max(a2a_turns_queued) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'No node has room for waiting turns, or none serves their agent' }
      - alert: A2aTurnsParked
        expr: max by (expected, asked) (a2a_parked_steps) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Turns expect the step "{{ $labels.expected }}", but the agent asks for "{{ $labels.asked }}": roll back'
      - alert: A2aCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(a2a_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'PostgreSQL is slow to commit' }
      - alert: A2aReplicationLagging
        expr: histogram_quantile(0.99, sum by (le) (rate(a2a_replication_lag_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'Kafka is slower than the poll' }
      - alert: A2aNodesLost
        expr: sum(increase(a2a_takeovers_total[15m])) > 0
        labels: { severity: warning }
        annotations: { summary: 'A node was lost while it ran turns' }
      - alert: A2aWebhooksPaused
        expr: max(a2a_webhook_dead_letters) > 0
        labels: { severity: warning }
        annotations: { summary: 'See "a2a-cluster push dead-letters"' }
      - alert: A2aManyDenials
        expr: sum(rate(a2a_denials_total[5m])) > 10
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'More than 10 requests a second are denied' }
