# Every case is healthy for half an hour, and then is not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_records{state="unaccounted"}', values: 0x30 5x120}
    alert_rule_test:
      - {alertname: WaybillRecordsUnaccounted, eval_time: 30m}
      - alertname: WaybillRecordsUnaccounted
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Records that gateways accepted are unaccounted for"}
      # The sum never falls, but an old loss is no longer news.
      - {alertname: WaybillRecordsUnaccounted, eval_time: 100m}

  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_vanished_runs', values: 0x30 1x120}
    alert_rule_test:
      - {alertname: WaybillBufferVanished, eval_time: 30m}
      - alertname: WaybillBufferVanished
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A gateway's buffer vanished before it was empty"}
      # The sum never falls, but an old loss is no longer news.
      - {alertname: WaybillBufferVanished, eval_time: 100m}

  - interval: 1m
    input_series:
      - {series: 'waybill_ledger_records{state="evicted"}', values: 0x30 100x120}
    alert_rule_test:
      - {alertname: WaybillRecordsEvicted, eval_time: 30m}
      - alertname: WaybillRecordsEvicted
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Gateways gave up records to stay within their quota"}
      # The sum never falls, but an old loss is no longer news.
      - {alertname: WaybillRecordsEvicted, eval_time: 100m}

  - interval: 1m
    input_series:
      - {series: 'waybill_open_gaps', values: 0x30 1x40}
    alert_rule_test:
      - {alertname: WaybillKafkaGap, eval_time: 30m}
      - alertname: WaybillKafkaGap
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Records left Kafka before a stage had read them"}

  - interval: 1m
    input_series:
      - {series: 'up{job="waybill",instance="a:9470"}', values: 1x30 0x40}
      - {series: 'up{job="waybill-edge",instance="van:9471"}', values: 0x70}
    alert_rule_test:
      - {alertname: WaybillStageDown, eval_time: 30m}
      - alertname: WaybillStageDown
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical, job: waybill, instance: "a:9470"}
            exp_annotations: {summary: "a:9470 does not answer"}

  - interval: 1m
    input_series:
      - {series: 'waybill_stage_healthy{stage="load"}', values: 1x10 0x2 1x16 0x40}
    alert_rule_test:
      - {alertname: WaybillStageUnhealthy, eval_time: 30m}
      - alertname: WaybillStageUnhealthy
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical, stage: load}
            exp_annotations: {summary: "load cannot work"}

  - interval: 1m
    input_series:
      - {series: 'waybill_stage_restarts_total{stage="load"}', values: 0x30 1+1x40}
    alert_rule_test:
      - {alertname: WaybillStageRestarting, eval_time: 30m}
      - alertname: WaybillStageRestarting
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, stage: load}
            exp_annotations: {summary: "load keeps failing and rejoining"}

  - interval: 1m
    input_series:
      - {series: 'waybill_stage_delay_seconds_bucket{stage="load",le="60"}', values: 0+10x30 300x40}
      - {series: 'waybill_stage_delay_seconds_bucket{stage="load",le="300"}', values: 0+10x70}
      - {series: 'waybill_stage_delay_seconds_bucket{stage="load",le="+Inf"}', values: 0+10x70}
    alert_rule_test:
      - {alertname: WaybillStageBehind, eval_time: 30m}
      - alertname: WaybillStageBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, stage: load}
            exp_annotations: {summary: "load is over a minute behind Kafka"}

  - interval: 1m
    input_series:
      - {series: 'waybill_stage_lag_messages{stage="load",partition="0"}', values: 0x30 9x40}
      - {series: 'waybill_stage_messages_total{stage="load"}', values: 7x70}
    alert_rule_test:
      - {alertname: WaybillStageStuck, eval_time: 30m}
      - alertname: WaybillStageStuck
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical, stage: load}
            exp_annotations: {summary: "load has records waiting and takes none"}

  - interval: 1m
    input_series:
      - {series: 'waybill_bridge_undelivered_total', values: 0x30 1+1x40}
    alert_rule_test:
      - {alertname: WaybillBridgeRefusing, eval_time: 30m}
      - alertname: WaybillBridgeRefusing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The bridge cannot hand all shipments to Kafka"}

  - interval: 1m
    input_series:
      - {series: 'waybill_unpack_records_total{outcome="published"}', values: 0+100x70}
      - {series: 'waybill_unpack_records_total{outcome="reject"}', values: 0+1x30 130+100x40}
    alert_rule_test:
      - {alertname: WaybillDeadLetters, eval_time: 30m}
      - alertname: WaybillDeadLetters
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over 5% of records become dead letters"}

  - interval: 1m
    input_series:
      - {series: 'waybill_stage_set_aside_total{stage="load"}', values: 0x30 1+1x40}
    alert_rule_test:
      - {alertname: WaybillMessagesSetAside, eval_time: 30m}
      - alertname: WaybillMessagesSetAside
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, stage: load}
            exp_annotations: {summary: "load set aside Kafka records that it could not use"}

  - interval: 1m
    input_series:
      - {series: 'waybill_gateways{state="silent"}', values: 1x30 3x40}
      - {series: 'waybill_gateways{state="heard"}', values: 2x30 0x40}
    alert_rule_test:
      - {alertname: WaybillGatewaysSilent, eval_time: 30m}
      - alertname: WaybillGatewaysSilent
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Every gateway has gone silent"}

  - interval: 1m
    input_series:
      - {series: 'waybill_feed_timestamp_seconds{source="ovapi"}', values: 0+60x30 1800x40}
    alert_rule_test:
      - {alertname: WaybillFeedStale, eval_time: 30m}
      - alertname: WaybillFeedStale
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, source: ovapi}
            exp_annotations: {summary: "The feed ovapi is over 10 minutes old"}

  - interval: 1m
    input_series:
      - {series: 'waybill_notify_failed_attempts_total{channel="ops"}', values: 0x30 1+1x40}
      - {series: 'waybill_notify_pending_alerts{channel="ops"}', values: 0x30 2x40}
    alert_rule_test:
      - {alertname: WaybillNotificationsFailing, eval_time: 30m}
      - alertname: WaybillNotificationsFailing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, channel: ops}
            exp_annotations: {summary: "The channel ops does not take alerts"}

  - interval: 1m
    input_series:
      - {series: 'waybill_retention_failures_total', values: 0x30 1+1x40}
    alert_rule_test:
      - {alertname: WaybillRetentionFailing, eval_time: 30m}
      - alertname: WaybillRetentionFailing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Old data is not being deleted"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_buffer_refusing{instance="van"}', values: 0x30 1x40}
    alert_rule_test:
      - {alertname: WaybillEdgeBufferRefusing, eval_time: 30m}
      - alertname: WaybillEdgeBufferRefusing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: critical, instance: van}
            exp_annotations: {summary: "van cannot store what comes in"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_backlog_bytes{instance="van"}', values: 10x30 90x40}
      - {series: 'waybill_edge_quota_bytes{instance="van"}', values: 100x70}
    alert_rule_test:
      - {alertname: WaybillEdgeBufferFilling, eval_time: 30m}
      - alertname: WaybillEdgeBufferFilling
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: van}
            exp_annotations: {summary: "The buffer of van is over 80% full"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_backlog_records{instance="van"}', values: 5x70}
      - {series: 'waybill_edge_receipts_total{instance="van"}', values: 0+1x30 30x40}
    alert_rule_test:
      - {alertname: WaybillEdgeNotDelivering, eval_time: 30m}
      - alertname: WaybillEdgeNotDelivering
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: van}
            exp_annotations: {summary: "van has a backlog and gets no receipts"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_source_up{instance="van",source="gnss"}', values: 1x30 0x40}
    alert_rule_test:
      - {alertname: WaybillEdgeSourceDown, eval_time: 30m}
      - alertname: WaybillEdgeSourceDown
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: van, source: gnss}
            exp_annotations: {summary: "The source gnss of van has a problem"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_dropped_total{instance="van",source="can"}', values: 0x30 1+1x40}
    alert_rule_test:
      - {alertname: WaybillEdgeDropping, eval_time: 30m}
      - alertname: WaybillEdgeDropping
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: van, source: can}
            exp_annotations: {summary: "van drops input of can"}

  - interval: 1m
    input_series:
      - {series: 'waybill_edge_clock_known{instance="van"}', values: 1x30 0x40}
    alert_rule_test:
      - {alertname: WaybillEdgeClockUnknown, eval_time: 30m}
      - alertname: WaybillEdgeClockUnknown
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, instance: van}
            exp_annotations: {summary: "van does not know the time"}
