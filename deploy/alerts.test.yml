# For `promtool test rules`. Each alert must stay quiet at first, and then fire.
rule_files: [alerts.yml]
tests:
  # A few calls fail, and then most.
  - interval: 1m
    input_series:
      - {series: 'maitred_text_retries_total', values: 0+4x10 70+30x9}
      - {series: 'maitred_texts_total{result="refused"}', values: 0+0x20}
      - {series: 'maitred_texts_total{result="sent"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: MaitredSmsOutage, eval_time: 10m}
      - alertname: MaitredSmsOutage
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Texts are failing, so guests are losing tables that they never heard of."}

  # One table, and one text that fails again and again.
  - interval: 1m
    input_series:
      - {series: 'maitred_text_retries_total', values: 0+0x10 7+1x9}
      - {series: 'maitred_texts_total{result="refused"}', values: 0+0x20}
      - {series: 'maitred_texts_total{result="sent"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: MaitredSmsOutage, eval_time: 10m}
      - alertname: MaitredSmsOutage
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Texts are failing, so guests are losing tables that they never heard of."}

  # The provider refuses everything.
  - interval: 1m
    input_series:
      - {series: 'maitred_text_retries_total', values: 0+0x20}
      - {series: 'maitred_texts_total{result="refused"}', values: 0+0x10 5+5x9}
      - {series: 'maitred_texts_total{result="sent"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: MaitredSmsOutage, eval_time: 10m}
      - alertname: MaitredSmsOutage
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Texts are failing, so guests are losing tables that they never heard of."}

  - interval: 1m
    input_series:
      - {series: 'maitred_texts_total{result="sent"}', values: 0+1x5 stale}
    alert_rule_test:
      - {alertname: MaitredNoSender, eval_time: 6m}
      - alertname: MaitredNoSender
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No SMS sender is running."}

  - interval: 1m
    input_series:
      - {series: 'maitred_lag_records{instance="a"}', values: 0 5000 0 0 5000+0x5}
      - {series: 'maitred_text_retries_total{instance="a"}', values: 0+0x9}
      - {series: 'maitred_lag_records{instance="b"}', values: 5000+0x9}
    alert_rule_test:
      - {alertname: MaitredSenderBehind, eval_time: 2m}
      - alertname: MaitredSenderBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "Texts are going out late."}

  - interval: 1m
    input_series:
      - {series: 'maitred_texts_total{result="stale"}', values: 0+0x5 1+0x5}
      - {series: 'maitred_texts_total{result="sent"}', values: 0+9x11}
    alert_rule_test:
      - {alertname: MaitredTextsLost, eval_time: 5m}
      - alertname: MaitredTextsLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, result: stale}
            exp_annotations: {summary: "Some guests were never texted."}

  - interval: 1m
    input_series:
      - {series: 'maitred_partitions{state="live"}', values: 4+0x5 0+0x5}
    alert_rule_test:
      - {alertname: MaitredNoProcessor, eval_time: 7m}
      - alertname: MaitredNoProcessor
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No processor has a live partition, so no table is offered."}

  - interval: 1m
    input_series:
      - {series: 'maitred_lag_records{instance="a"}', values: 0 5000 0 0 5000+0x5}
      - {series: 'maitred_failed_commits_total{instance="a"}', values: 0+0x9}
      - {series: 'maitred_lag_records{instance="b"}', values: 5000+0x9}
    alert_rule_test:
      - {alertname: MaitredProcessorBehind, eval_time: 2m}
      - alertname: MaitredProcessorBehind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "Tables are being offered late."}

  - interval: 1m
    input_series:
      - {series: 'maitred_partitions{instance="a",state="restoring"}', values: 1 1 0 2+0x9}
    alert_rule_test:
      - {alertname: MaitredRestoreStuck, eval_time: 7m}
      - alertname: MaitredRestoreStuck
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "Some restaurants are not being served."}

  - interval: 1m
    input_series:
      - {series: 'maitred_failed_commits_total{instance="a"}', values: 0 1+0x9 2+3x5}
    alert_rule_test:
      - {alertname: MaitredCommitsFailing, eval_time: 10m}
      - alertname: MaitredCommitsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Transactions keep failing and being redone."}

  - interval: 1m
    input_series:
      - {series: 'maitred_awaited_schemas{instance="a"}', values: 0 1 0 1+0x5}
    alert_rule_test:
      - {alertname: MaitredSchemaAwaited, eval_time: 2m}
      - alertname: MaitredSchemaAwaited
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "Records are waiting for the Schema Registry."}

  - interval: 1m
    input_series:
      - {series: 'maitred_dead_letters_total{cause="wrong_key"}', values: 3+0x5 4+0x5}
    alert_rule_test:
      - {alertname: MaitredDeadLetters, eval_time: 5m}
      - alertname: MaitredDeadLetters
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, cause: wrong_key}
            exp_annotations: {summary: "Some records could not be used."}

  - interval: 1m
    input_series:
      - {series: 'maitred_skipped_offsets_total{instance="a"}', values: 0+0x5 9+0x5}
    alert_rule_test:
      - {alertname: MaitredRecordsSkipped, eval_time: 5m}
      - alertname: MaitredRecordsSkipped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Retention deleted records before they were read."}

  - interval: 1m
    input_series:
      - {series: 'maitred_restaurants{chain="bistro",state="paused"}', values: 0 3+0x40}
      - {series: 'maitred_restaurants{chain="cantina",state="live"}', values: 5+0x41}
    alert_rule_test:
      - {alertname: MaitredChainPaused, eval_time: 30m}
      - alertname: MaitredChainPaused
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: ticket, chain: bistro}
            exp_annotations: {summary: "A chain has made no offers for half an hour."}

  - interval: 1m
    input_series:
      - {series: 'maitred_service{service="payments",instance="a"}', values: 1+0x5 stale}
      - {series: 'maitred_service{service="sms",instance="a"}', values: 1+0x5 stale}
      - {series: 'maitred_service{service="sms",instance="b"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: MaitredServiceGone, eval_time: 7m}
      - alertname: MaitredServiceGone
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page, service: payments}
            exp_annotations: {summary: "A service that was running has no instance left."}

  - interval: 1m
    input_series:
      - {series: 'maitred_overdue_payments{chain="lumen"}', values: 0+0x5 2+0x5}
    alert_rule_test:
      - {alertname: MaitredPaymentsOverdue, eval_time: 6m}
      - alertname: MaitredPaymentsOverdue
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "Some charges or refunds have had no result for minutes."}

  - interval: 1m
    input_series:
      - {series: 'maitred_open_payments{chain="lumen",state="refund_failed"}', values: 0+0x5 1+0x5}
      - {series: 'maitred_open_payments{chain="lumen",state="refunding"}', values: 4+0x11}
    alert_rule_test:
      - {alertname: MaitredRefundFailed, eval_time: 5m}
      - alertname: MaitredRefundFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: ticket, chain: lumen}
            exp_annotations: {summary: "A guest is owed a refund that has failed."}

  - interval: 1m
    input_series:
      - {series: 'maitred_refusals_total{chain="lumen",code="unknown_payment"}', values: 0+0x5 1+0x5}
      - {series: 'maitred_refusals_total{chain="lumen",code="sold_out"}', values: 0+9x11}
    alert_rule_test:
      - {alertname: MaitredUnknownPayment, eval_time: 5m}
      - alertname: MaitredUnknownPayment
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}
