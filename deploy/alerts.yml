# Each alert has an entry in docs/runbook.md. None depends on what the scrape jobs are called.
groups:
  - name: maitred
    rules:
      - alert: MaitredSmsOutage
        expr: >-
          sum(increase(maitred_text_retries_total[2m])) + sum(increase(maitred_texts_total{result="refused"}[2m]))
          > 10 + sum(increase(maitred_texts_total{result=~"sent|already_sent"}[2m]))
          or
          sum(increase(maitred_text_retries_total[5m])) + sum(increase(maitred_texts_total{result="refused"}[5m])) > 4
          and sum(increase(maitred_texts_total{result=~"sent|already_sent"}[5m])) == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: Texts are failing, so guests are losing tables that they never heard of.

      - alert: MaitredNoSender
        expr: absent(maitred_texts_total)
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
        expr: sum by (result) (increase(maitred_texts_total{result=~"stale|given_up"}[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some guests were never texted.

      - alert: MaitredNoProcessor
        expr: absent(maitred_partitions{state="live"} > 0)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No processor has a live partition, so no table is offered.

      - alert: MaitredProcessorBehind
        expr: min_over_time(maitred_lag_records[2m]) > 1000 and on (job, instance) maitred_failed_commits_total
        labels: {severity: page}
        annotations:
          summary: Tables are being offered late.

      - alert: MaitredRestoreStuck
        expr: sum by (instance) (maitred_partitions{state="restoring"}) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Some restaurants are not being served.

      - alert: MaitredCommitsFailing
        expr: increase(maitred_failed_commits_total[10m]) > 5
        labels: {severity: ticket}
        annotations:
          summary: Transactions keep failing and being redone.

      - alert: MaitredSchemaAwaited
        expr: maitred_awaited_schemas > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Records are waiting for the Schema Registry.

      - alert: MaitredDeadLetters
        expr: sum by (cause) (increase(maitred_dead_letters_total[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some records could not be used.

      - alert: MaitredRecordsSkipped
        expr: increase(maitred_skipped_offsets_total[1h]) > 0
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
        expr: max by (service) (max_over_time(maitred_service[1d])) unless on (service) maitred_service
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A service that was running has no instance left.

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
        expr: sum by (chain) (increase(maitred_refusals_total{code="unknown_payment"}[1h])) > 0
        labels: {severity: page}
        annotations:
          summary: A result came for a payment that no booking asked for.
