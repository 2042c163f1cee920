# Each alert has an entry in docs/runbook.md. None depends on what the scrape jobs are called.
groups:
  - name: maitred
    rules:
      # This falls only when a process restarts.
      - record: instance:maitred_work:sum
        expr: sum by (job, instance) ({__name__=~"maitred_(input_records|texts|payment_orders|http_requests|history_records)_total"})

      # Alerts read counters through these rules, since `increase` misses all that was counted before a process's first
      # scrape. Each gives a series' events in a window, before any sum can hide a new series among old ones:
      # - A series that began in the window counts whole. It must have been away for five minutes, so that a failed
      #   scrape does not make old events new.
      # - So does one whose process restarted in the window, since it may be back at its old value and show no reset.
      # - Any other counts by its increase.
      - record: instance:maitred_text_retries:new2m
        expr: >-
          max_over_time(maitred_text_retries_total[2m])
          unless last_over_time(maitred_text_retries_total[5m] offset 2m)
          or maitred_text_retries_total > increase(maitred_text_retries_total[2m])
          and on (job, instance) resets(instance:maitred_work:sum[2m]) > 0
          or increase(maitred_text_retries_total[2m])

      - record: instance:maitred_text_retries:new5m
        expr: >-
          max_over_time(maitred_text_retries_total[5m])
          unless last_over_time(maitred_text_retries_total[5m] offset 5m)
          or maitred_text_retries_total > increase(maitred_text_retries_total[5m])
          and on (job, instance) resets(instance:maitred_work:sum[5m]) > 0
          or increase(maitred_text_retries_total[5m])

      - record: instance:maitred_texts:new2m
        expr: >-
          max_over_time(maitred_texts_total[2m])
          unless last_over_time(maitred_texts_total[5m] offset 2m)
          or maitred_texts_total > increase(maitred_texts_total[2m])
          and on (job, instance) resets(instance:maitred_work:sum[2m]) > 0
          or increase(maitred_texts_total[2m])

      - record: instance:maitred_texts:new5m
        expr: >-
          max_over_time(maitred_texts_total[5m])
          unless last_over_time(maitred_texts_total[5m] offset 5m)
          or maitred_texts_total > increase(maitred_texts_total[5m])
          and on (job, instance) resets(instance:maitred_work:sum[5m]) > 0
          or increase(maitred_texts_total[5m])

      - record: instance:maitred_texts:new10m
        expr: >-
          max_over_time(maitred_texts_total[10m])
          unless last_over_time(maitred_texts_total[5m] offset 10m)
          or maitred_texts_total > increase(maitred_texts_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_texts_total[10m])

      - record: instance:maitred_failed_commits:new10m
        expr: >-
          max_over_time(maitred_failed_commits_total[10m])
          unless last_over_time(maitred_failed_commits_total[5m] offset 10m)
          or maitred_failed_commits_total > increase(maitred_failed_commits_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_failed_commits_total[10m])

      - record: instance:maitred_dead_letters:new10m
        expr: >-
          max_over_time(maitred_dead_letters_total[10m])
          unless last_over_time(maitred_dead_letters_total[5m] offset 10m)
          or maitred_dead_letters_total > increase(maitred_dead_letters_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_dead_letters_total[10m])

      - record: instance:maitred_future_records:new10m
        expr: >-
          max_over_time(maitred_future_records_total[10m])
          unless last_over_time(maitred_future_records_total[5m] offset 10m)
          or maitred_future_records_total > increase(maitred_future_records_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_future_records_total[10m])

      - record: instance:maitred_public_requests:new10m
        expr: >-
          max_over_time(maitred_public_requests_total[10m])
          unless last_over_time(maitred_public_requests_total[5m] offset 10m)
          or maitred_public_requests_total > increase(maitred_public_requests_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_public_requests_total[10m])

      - record: instance:maitred_history_failures:new10m
        expr: >-
          max_over_time(maitred_history_failures_total[10m])
          unless last_over_time(maitred_history_failures_total[5m] offset 10m)
          or maitred_history_failures_total > increase(maitred_history_failures_total[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_history_failures_total[10m])

      - record: instance:maitred_skipped_offsets:new1h
        expr: >-
          max_over_time(maitred_skipped_offsets_total[1h])
          unless last_over_time(maitred_skipped_offsets_total[5m] offset 1h)
          or maitred_skipped_offsets_total > increase(maitred_skipped_offsets_total[1h])
          and on (job, instance) resets(instance:maitred_work:sum[1h]) > 0
          or increase(maitred_skipped_offsets_total[1h])

      - record: instance:maitred_unknown_payments:new1h
        expr: >-
          max_over_time(maitred_refusals_total{code="unknown_payment"}[1h])
          unless last_over_time(maitred_refusals_total{code="unknown_payment"}[5m] offset 1h)
          or maitred_refusals_total{code="unknown_payment"} > increase(maitred_refusals_total{code="unknown_payment"}[1h])
          and on (job, instance) resets(instance:maitred_work:sum[1h]) > 0
          or increase(maitred_refusals_total{code="unknown_payment"}[1h])

      - record: instance:maitred_itinerary_timeouts:new10m
        expr: >-
          max_over_time(maitred_itineraries_total{outcome="timed_out"}[10m])
          unless last_over_time(maitred_itineraries_total{outcome="timed_out"}[5m] offset 10m)
          or maitred_itineraries_total{outcome="timed_out"} > increase(maitred_itineraries_total{outcome="timed_out"}[10m])
          and on (job, instance) resets(instance:maitred_work:sum[10m]) > 0
          or increase(maitred_itineraries_total{outcome="timed_out"}[10m])

      - alert: MaitredSmsOutage
        expr: >-
          sum(instance:maitred_text_retries:new2m) + sum(instance:maitred_texts:new2m{result="refused"})
          > 10 + sum(instance:maitred_texts:new2m{result=~"sent|already_sent"})
          or
          sum(instance:maitred_text_retries:new5m) + sum(instance:maitred_texts:new5m{result="refused"}) > 4
          and sum(instance:maitred_texts:new5m{result=~"sent|already_sent"}) == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: Texts are failing, so guests keep their places but do not hear of their tables.

      # The console has none of a sender's counters, so it cannot pass for one.
      - alert: MaitredNoSender
        expr: absent(maitred_texts_total) unless on () up{sender="optional"}
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No SMS sender is running.

      - alert: MaitredSenderBehind
        expr: min_over_time(maitred_lag_records[2m]) > 1000 and on (job, instance) maitred_text_retries_total
        labels: {severity: page}
        annotations:
          summary: Texts are going out late.

      - alert: MaitredTextsLost
        expr: sum by (result) (instance:maitred_texts:new10m{result=~"stale|given_up"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some guests were never texted.

      - alert: MaitredNoProcessor
        expr: absent(maitred_partitions{state="live"} > 0)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No processor has a live partition, so nothing is offered or sold.

      - alert: MaitredProcessorBehind
        expr: min_over_time(maitred_lag_records[2m]) > 1000 and on (job, instance) maitred_failed_commits_total
        labels: {severity: page}
        annotations:
          summary: Events are being decided late.

      - alert: MaitredRestoreStuck
        expr: sum by (instance) (maitred_partitions{state="restoring"}) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Some venues are not being served.

      - alert: MaitredCommitsFailing
        expr: instance:maitred_failed_commits:new10m > 5
        labels: {severity: ticket}
        annotations:
          summary: Transactions keep failing and being redone.

      - alert: MaitredSchemaAwaited
        expr: maitred_awaited_schemas > 0 unless on (job, instance) maitred_service{service="sms-console"}
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Records are waiting for the Schema Registry.

      - alert: MaitredDeadLetters
        expr: sum by (cause) (instance:maitred_dead_letters:new10m{cause!="rules_failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some records could not be used.

      - alert: MaitredRulesFailed
        expr: sum by (instance) (instance:maitred_dead_letters:new10m{cause="rules_failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some events were set aside because the rules panicked or overran.

      - alert: MaitredVenueSuspended
        expr: maitred_suspended_venues > 0
        labels: {severity: page}
        annotations:
          summary: A venue is not being served until its worker restarts.

      - alert: MaitredBrokerClockAhead
        expr: instance:maitred_future_records:new10m > 0
        labels: {severity: ticket}
        annotations:
          summary: A broker's clock is ahead of a worker's.

      - alert: MaitredRecordsSkipped
        expr: >-
          instance:maitred_skipped_offsets:new1h > 0
          unless on (job, instance) last_over_time(maitred_service{service="sms-console"}[1h])
        labels: {severity: ticket}
        annotations:
          summary: Retention deleted records before they were read.

      - alert: MaitredChainPaused
        expr: sum by (chain) (maitred_restaurants{state="paused"}) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A chain has made no offers for half an hour.

      - alert: MaitredServiceGone
        expr: max by (service) (max_over_time(maitred_service{service!="sms-console"}[1d])) unless on (service) maitred_service
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A service that was running has no instance left.

      - alert: MaitredGatewayStale
        expr: maitred_gateway_stale > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A gateway has lost the broker or cannot catch up, so it refuses requests.

      - alert: MaitredKeysUnusable
        expr: maitred_keys_unusable > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A gateway cannot use its keys file, so revoked keys still work and new ones do not.

      # Any client can send a proxy's headers, so a few such requests among many mean nothing.
      - alert: MaitredUndeclaredProxy
        expr: >-
          sum(instance:maitred_public_requests:new10m{via="undeclared_proxy"})
          > sum(instance:maitred_public_requests:new10m) / 2
        labels: {severity: ticket}
        annotations:
          summary: Most guests come through a proxy that was not declared, so they share one address's limits.

      - alert: MaitredPaymentsOverdue
        expr: sum by (chain) (maitred_overdue_payments) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Some charges or refunds have had no result for minutes.

      - alert: MaitredRefundFailed
        expr: sum by (chain) (maitred_open_payments{state="refund_failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: A guest is owed a refund that has failed.

      - alert: MaitredUnknownPayment
        expr: sum by (chain) (instance:maitred_unknown_payments:new1h) > 0
        labels: {severity: page}
        annotations:
          summary: A result came for a payment that no booking asked for.

      # A hold waits long enough for a failover, so even one timeout means that a partition has stood still.
      - alert: MaitredItinerariesTimedOut
        expr: sum by (chain) (instance:maitred_itinerary_timeouts:new10m) > 0
        labels: {severity: page}
        annotations:
          summary: Some flights have not answered in time, so buyers were refused.

      # A topic has no time until the worker has first caught up with it, and no count until it has first written.
      - alert: MaitredHistoryBehind
        expr: >-
          count by (job, instance) (
          maitred_history_records_total unless maitred_history_complete_seconds > time() - 60
          or maitred_service{service="history"} unless on (job, instance) maitred_history_records_total{topic="history"})
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The history is behind, so reports lack the latest visits.

      - alert: MaitredHistoryFailing
        expr: instance:maitred_history_failures:new10m > 0
        labels: {severity: ticket}
        annotations:
          summary: The history worker has failed to read or to store some records.
