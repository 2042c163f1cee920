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
            exp_annotations: {summary: "Texts are failing, so guests keep their places but do not hear of their tables."}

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
            exp_annotations: {summary: "Texts are failing, so guests keep their places but do not hear of their tables."}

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
            exp_annotations: {summary: "Texts are failing, so guests keep their places but do not hear of their tables."}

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
            exp_annotations: {summary: "No processor has a live partition, so nothing is offered or sold."}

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
            exp_annotations: {summary: "Events are being decided late."}

  - interval: 1m
    input_series:
      - {series: 'maitred_partitions{instance="a",state="restoring"}', values: 1 1 0 2+0x9}
    alert_rule_test:
      - {alertname: MaitredRestoreStuck, eval_time: 7m}
      - alertname: MaitredRestoreStuck
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "Some venues are not being served."}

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
      - {series: 'maitred_dead_letters_total{cause="wrong_key"}', values: 3+0x15 4+0x5}
    alert_rule_test:
      - {alertname: MaitredDeadLetters, eval_time: 15m}
      - alertname: MaitredDeadLetters
        eval_time: 17m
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

  - interval: 1m
    input_series:
      - {series: 'maitred_suspended_venues{instance="a"}', values: 0+0x5 1+0x5 0}
    alert_rule_test:
      - {alertname: MaitredVenueSuspended, eval_time: 5m}
      - alertname: MaitredVenueSuspended
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "A venue is not being served until its worker restarts."}
      - {alertname: MaitredVenueSuspended, eval_time: 12m}

  # A gateway catches up after its start, and later loses the broker.
  - interval: 1m
    input_series:
      - {series: 'maitred_gateway_stale{instance="a"}', values: 1 1 0+0x3 1+0x5}
    alert_rule_test:
      - {alertname: MaitredGatewayStale, eval_time: 1m}
      - {alertname: MaitredGatewayStale, eval_time: 7m}
      - alertname: MaitredGatewayStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "A gateway has lost the broker or cannot catch up, so it refuses requests."}

  # A few clients send a proxy's headers, and then a proxy is put in front.
  - interval: 1m
    input_series:
      - {series: 'maitred_public_requests_total{via="declared"}', values: 0+100x10 1000+0x10}
      - {series: 'maitred_public_requests_total{via="undeclared_proxy"}', values: _x3 1+1x7 100+100x10}
    alert_rule_test:
      - {alertname: MaitredUndeclaredProxy, eval_time: 3m}
      - {alertname: MaitredUndeclaredProxy, eval_time: 10m}
      - alertname: MaitredUndeclaredProxy
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "Most guests come through a proxy that was not declared, so they share one address's limits."}

  - interval: 1m
    input_series:
      - {series: 'maitred_future_records_total{instance="a"}', values: 0+0x15 1+0x15}
    alert_rule_test:
      - {alertname: MaitredBrokerClockAhead, eval_time: 15m}
      - alertname: MaitredBrokerClockAhead
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "A broker's clock is ahead of a worker's."}
      - {alertname: MaitredBrokerClockAhead, eval_time: 27m}

  # Each counter has its first event before its first scrape, and never rises again.
  - interval: 1m
    input_series:
      - {series: 'maitred_texts_total{instance="a",result="given_up"}', values: _x5 1+0x70}
      - {series: 'maitred_dead_letters_total{instance="a",cause="wrong_key"}', values: _x5 1+0x70}
      - {series: 'maitred_dead_letters_total{instance="a",cause="rules_failed"}', values: _x5 1+0x70}
      - {series: 'maitred_future_records_total{instance="a"}', values: _x5 1+0x70}
      - {series: 'maitred_skipped_offsets_total{instance="a"}', values: _x5 1+0x70}
      - {series: 'maitred_public_requests_total{instance="a",via="undeclared_proxy"}', values: _x5 1+0x70}
      - {series: 'maitred_refusals_total{instance="a",chain="lumen",code="unknown_payment"}', values: _x5 1+0x70}
    alert_rule_test:
      - {alertname: MaitredTextsLost, eval_time: 4m}
      - alertname: MaitredTextsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, result: given_up}
            exp_annotations: {summary: "Some guests were never texted."}
      - {alertname: MaitredTextsLost, eval_time: 16m}
      - {alertname: MaitredDeadLetters, eval_time: 4m}
      - alertname: MaitredDeadLetters
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, cause: wrong_key}
            exp_annotations: {summary: "Some records could not be used."}
      - {alertname: MaitredDeadLetters, eval_time: 16m}
      - {alertname: MaitredRulesFailed, eval_time: 4m}
      - alertname: MaitredRulesFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Some events were set aside because the rules panicked or overran."}
      - {alertname: MaitredRulesFailed, eval_time: 16m}
      - {alertname: MaitredBrokerClockAhead, eval_time: 4m}
      - alertname: MaitredBrokerClockAhead
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "A broker's clock is ahead of a worker's."}
      - {alertname: MaitredBrokerClockAhead, eval_time: 16m}
      - {alertname: MaitredRecordsSkipped, eval_time: 4m}
      - alertname: MaitredRecordsSkipped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Retention deleted records before they were read."}
      - {alertname: MaitredRecordsSkipped, eval_time: 66m}
      - {alertname: MaitredUndeclaredProxy, eval_time: 4m}
      - alertname: MaitredUndeclaredProxy
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "Most guests come through a proxy that was not declared, so they share one address's limits."}
      - {alertname: MaitredUndeclaredProxy, eval_time: 16m}
      - {alertname: MaitredUnknownPayment, eval_time: 4m}
      - alertname: MaitredUnknownPayment
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}
      - {alertname: MaitredUnknownPayment, eval_time: 66m}

  # What was counted before the first scrape counts towards a threshold too.
  - interval: 1m
    input_series:
      - {series: 'maitred_failed_commits_total{instance="a"}', values: _x5 6+0x15}
      - {series: 'maitred_failed_commits_total{instance="b"}', values: _x5 1+0x15}
      - {series: 'maitred_text_retries_total{instance="c"}', values: _x5 5+0x15}
      - {series: 'maitred_texts_total{instance="c",result="refused"}', values: _x5 0+0x15}
      - {series: 'maitred_texts_total{instance="c",result="sent"}', values: _x5 0+0x15}
    alert_rule_test:
      - {alertname: MaitredCommitsFailing, eval_time: 4m}
      - alertname: MaitredCommitsFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Transactions keep failing and being redone."}
      - {alertname: MaitredCommitsFailing, eval_time: 16m}
      - {alertname: MaitredSmsOutage, eval_time: 4m}
      - alertname: MaitredSmsOutage
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Texts are failing, so guests keep their places but do not hear of their tables."}
      - {alertname: MaitredSmsOutage, eval_time: 16m}

  # A new sender's first successes count as its first failures do.
  - interval: 1m
    input_series:
      - {series: 'maitred_text_retries_total', values: _x5 20+0x5}
      - {series: 'maitred_texts_total{result="refused"}', values: _x5 0+0x5}
      - {series: 'maitred_texts_total{result="sent"}', values: _x5 100+0x5}
    alert_rule_test:
      - {alertname: MaitredSmsOutage, eval_time: 6m}
      - {alertname: MaitredSmsOutage, eval_time: 9m}

  # One worker's old count does not hide another's first, and the alert outlasts that worker.
  - interval: 1m
    input_series:
      - {series: 'maitred_refusals_total{instance="a",chain="lumen",code="unknown_payment"}', values: 4+0x90}
      - {series: 'maitred_refusals_total{instance="b",chain="lumen",code="unknown_payment"}', values: _x70 1 stale}
    alert_rule_test:
      - {alertname: MaitredUnknownPayment, eval_time: 69m}
      - alertname: MaitredUnknownPayment
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}
      - alertname: MaitredUnknownPayment
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}

  # A worker restarts between two scrapes, and its counters come back at their old values.
  - interval: 1m
    input_series:
      - {series: 'maitred_input_records_total{instance="a"}', values: 0+100x69 5+100x10}
      - {series: 'maitred_refusals_total{instance="a",chain="lumen",code="unknown_payment"}', values: 1+0x80}
      - {series: 'maitred_dead_letters_total{instance="a",cause="rules_failed"}', values: 1+0x80}
    alert_rule_test:
      - {alertname: MaitredUnknownPayment, eval_time: 69m}
      - alertname: MaitredUnknownPayment
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}
      - {alertname: MaitredRulesFailed, eval_time: 69m}
      - alertname: MaitredRulesFailed
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "Some events were set aside because the rules panicked or overran."}
      - {alertname: MaitredDeadLetters, eval_time: 70m}

  # A restart raises nothing by itself, and the first event long after it does.
  - interval: 1m
    input_series:
      - {series: 'maitred_input_records_total{instance="a"}', values: 0+100x69 5+100x80}
      - {series: 'maitred_refusals_total{instance="a",chain="lumen",code="unknown_payment"}', values: 1+0x69 stale _x69 1+0x5}
      - {series: 'maitred_dead_letters_total{instance="a",cause="rules_failed"}', values: 1+0x69 0+0x80}
    alert_rule_test:
      - {alertname: MaitredRulesFailed, eval_time: 71m}
      - {alertname: MaitredUnknownPayment, eval_time: 71m}
      - {alertname: MaitredUnknownPayment, eval_time: 139m}
      - alertname: MaitredUnknownPayment
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: page, chain: lumen}
            exp_annotations: {summary: "A result came for a payment that no booking asked for."}

  # Failed scrapes do not make an old event new, then or a window later.
  - interval: 1m
    input_series:
      - {series: 'maitred_dead_letters_total{cause="wrong_key"}', values: 1+0x19 stale _ 1+0x20}
    alert_rule_test:
      - {alertname: MaitredDeadLetters, eval_time: 22m}
      - {alertname: MaitredDeadLetters, eval_time: 30m}
      - {alertname: MaitredDeadLetters, eval_time: 31m}

  # The console is no sender, and nothing that befalls it is an alert.
  - interval: 1m
    input_series:
      - {series: 'maitred_service{instance="a",service="sms-console"}', values: 1+0x5 stale}
      - {series: 'maitred_texts_printed_total{instance="a"}', values: 1+9x5 stale}
      - {series: 'maitred_lag_records{instance="a"}', values: 5000+0x5 stale}
      - {series: 'maitred_awaited_schemas{instance="a"}', values: 1+0x5 stale}
      - {series: 'maitred_skipped_offsets_total{instance="a"}', values: 0 9+0x4 stale}
    alert_rule_test:
      - alertname: MaitredNoSender
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No SMS sender is running."}
      - {alertname: MaitredSmsOutage, eval_time: 5m}
      - {alertname: MaitredSenderBehind, eval_time: 5m}
      - {alertname: MaitredSchemaAwaited, eval_time: 5m}
      - {alertname: MaitredRecordsSkipped, eval_time: 5m}
      - {alertname: MaitredRecordsSkipped, eval_time: 10m}
      - {alertname: MaitredServiceGone, eval_time: 10m}

  # Compose's profiles are off. Then its sender runs for a while, and is missed when it stops.
  - interval: 1m
    input_series:
      - {series: 'up{job="gateway"}', values: 0+0x20}
      - {series: 'up{job="sms",sender="optional"}', values: 0+0x5 1+0x5 0+0x8}
      - {series: 'maitred_service{job="sms",sender="optional",service="sms"}', values: _x6 1+0x5 stale}
    alert_rule_test:
      - {alertname: MaitredNoSender, eval_time: 5m}
      - {alertname: MaitredServiceGone, eval_time: 5m}
      - alertname: MaitredServiceGone
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page, service: sms}
            exp_annotations: {summary: "A service that was running has no instance left."}

  # The history keeps up for ten minutes, and then one of its topics stands still.
  - interval: 1m
    input_series:
      - {series: 'maitred_service{instance="a",service="history"}', values: 1+0x20}
      - {series: 'maitred_history_records_total{instance="a",topic="history"}', values: 0+0x20}
      - {series: 'maitred_history_records_total{instance="a",topic="notifications"}', values: 0+5x10 50+0x9}
      - {series: 'maitred_history_complete_seconds{instance="a",topic="history"}', values: 0+60x20}
      - {series: 'maitred_history_complete_seconds{instance="a",topic="notifications"}', values: 0+60x10 600+0x9}
    alert_rule_test:
      - {alertname: MaitredHistoryBehind, eval_time: 14m}
      - alertname: MaitredHistoryBehind
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "The history is behind, so reports lack the latest visits."}

  # Since they started, one worker has written nothing, one has never caught up, and one has caught up in time.
  - interval: 1m
    input_series:
      - {series: 'maitred_service{instance="a",service="history"}', values: 1+0x10}
      - {series: 'maitred_service{instance="b",service="history"}', values: 1+0x10}
      - {series: 'maitred_history_records_total{instance="b",topic="history"}', values: 0+900x10}
      - {series: 'maitred_service{instance="c",service="history"}', values: 1+0x10}
      - {series: 'maitred_history_records_total{instance="c",topic="history"}', values: 0+900x10}
      - {series: 'maitred_history_complete_seconds{instance="c",topic="history"}', values: _x3 180+60x7}
    alert_rule_test:
      - {alertname: MaitredHistoryBehind, eval_time: 4m}
      - alertname: MaitredHistoryBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "The history is behind, so reports lack the latest visits."}
          - exp_labels: {severity: ticket, instance: b}
            exp_annotations: {summary: "The history is behind, so reports lack the latest visits."}

  # The first failure may also be the counter's first sample.
  - interval: 1m
    input_series:
      - {series: 'maitred_history_failures_total{instance="a"}', values: _x10 1+0x20}
    alert_rule_test:
      - {alertname: MaitredHistoryFailing, eval_time: 9m}
      - alertname: MaitredHistoryFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "The history worker has failed to read or to store some records."}
      - {alertname: MaitredHistoryFailing, eval_time: 25m}

  # A slip in the keys file is mended at once, and a later one only after some minutes.
  - interval: 1m
    input_series:
      - {series: 'maitred_keys_unusable', values: 0 1 0 0 1 1 1 0}
    alert_rule_test:
      - {alertname: MaitredKeysUnusable, eval_time: 1m}
      - alertname: MaitredKeysUnusable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "A gateway cannot use its keys file, so revoked keys still work and new ones do not."}
      - {alertname: MaitredKeysUnusable, eval_time: 7m}

  # Flights sell out all the time, and one hold times out.
  - interval: 1m
    input_series:
      - {series: 'maitred_itineraries_total{chain="swift",outcome="sold_out"}', values: 0+5x30}
      - {series: 'maitred_itineraries_total{chain="swift",outcome="timed_out"}', values: 0x9 1+0x20}
    alert_rule_test:
      - {alertname: MaitredItinerariesTimedOut, eval_time: 9m}
      - alertname: MaitredItinerariesTimedOut
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: page, chain: swift}
            exp_annotations: {summary: "Some flights have not answered in time, so buyers were refused."}
      - {alertname: MaitredItinerariesTimedOut, eval_time: 25m}
