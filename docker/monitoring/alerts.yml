# docs/monitoring.md says what to do about each alert.
groups:
  - name: waybill-loss
    rules:
      - alert: WaybillRecordsUnaccounted
        expr: >-
          max(waybill_ledger_records{state="unaccounted"})
          > (max(waybill_ledger_records{state="unaccounted"} offset 1h) or vector(0))
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Records that gateways accepted are unaccounted for"}

      - alert: WaybillBufferVanished
        expr: >-
          max(waybill_ledger_vanished_runs)
          > (max(waybill_ledger_vanished_runs offset 1h) or vector(0))
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "A gateway's buffer vanished before it was empty"}

      - alert: WaybillRecordsEvicted
        expr: >-
          max(waybill_ledger_records{state="evicted"})
          > (max(waybill_ledger_records{state="evicted"} offset 1h) or vector(0))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Gateways gave up records to stay within their quota"}

      - alert: WaybillKafkaGap
        expr: max(waybill_open_gaps) > 0
        labels: {severity: critical}
        annotations: {summary: "Records left Kafka before a stage had read them"}

  - name: waybill-cloud
    rules:
      - alert: WaybillStageDown
        expr: up{job="waybill"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: WaybillStageUnhealthy
        expr: waybill_stage_healthy{stage!="retention"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stage }} cannot work"}

      - alert: WaybillStageRestarting
        expr: sum by (stage) (increase(waybill_stage_restarts_total[15m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stage }} keeps failing and rejoining"}

      - alert: WaybillStageBehind
        expr: >-
          histogram_quantile(0.5,
          sum by (stage, le) (rate(waybill_stage_delay_seconds_bucket{stage!="archive"}[5m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stage }} is over a minute behind Kafka"}

      - alert: WaybillStageStuck
        expr: >-
          sum by (stage) (waybill_stage_lag_messages) > 0
          and sum by (stage) (rate(waybill_stage_messages_total[10m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stage }} has records waiting and takes none"}

      - alert: WaybillBridgeRefusing
        expr: >-
          sum(rate(waybill_bridge_messages_total{outcome="dropped"}[5m])) > 0
          or sum(rate(waybill_bridge_undelivered_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The bridge cannot hand all shipments to Kafka"}

      - alert: WaybillDeadLetters
        expr: >-
          sum(rate(waybill_unpack_records_total{outcome!="published"}[15m]))
          / sum(rate(waybill_unpack_records_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of records become dead letters"}

      - alert: WaybillMessagesSetAside
        expr: sum by (stage) (increase(waybill_stage_set_aside_total[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stage }} set aside Kafka records that it could not use"}

      - alert: WaybillGatewaysSilent
        expr: >-
          max(waybill_gateways{state="silent"}) > 0
          and max(waybill_gateways{state="heard"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Every gateway has gone silent"}

      - alert: WaybillFeedStale
        expr: time() - max by (source) (waybill_feed_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The feed {{ $labels.source }} is over 10 minutes old"}

      - alert: WaybillNotificationsFailing
        expr: >-
          sum by (channel) (increase(waybill_notify_failed_attempts_total[15m])) > 0
          and max by (channel) (waybill_notify_pending_alerts) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The channel {{ $labels.channel }} does not take alerts"}

      - alert: WaybillRetentionFailing
        expr: sum(increase(waybill_retention_failures_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Old data is not being deleted"}

  - name: waybill-agent
    rules:
      - alert: WaybillEdgeBufferRefusing
        expr: max_over_time(waybill_edge_buffer_refusing[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot store what comes in"}

      - alert: WaybillEdgeBufferFilling
        expr: waybill_edge_backlog_bytes / waybill_edge_quota_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The buffer of {{ $labels.instance }} is over 80% full"}

      - alert: WaybillEdgeNotDelivering
        expr: waybill_edge_backlog_records > 0 and increase(waybill_edge_receipts_total[15m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has a backlog and gets no receipts"}

      - alert: WaybillEdgeSourceDown
        expr: waybill_edge_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The source {{ $labels.source }} of {{ $labels.instance }} has a problem"}

      - alert: WaybillEdgeDropping
        expr: increase(waybill_edge_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops input of {{ $labels.source }}"}

      - alert: WaybillEdgeClockUnknown
        expr: waybill_edge_clock_known == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not know the time"}
