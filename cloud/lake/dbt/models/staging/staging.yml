# These contracts also give the raw Parquet its columns: see waybill_lake/kinds.py.
models:
  - name: stg_readings
    description: What one source knew of one vehicle at one instant, with all its versions merged.
    config: {meta: {kind: reading}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, vehicle_id, measured_at]}
    columns:
      - &hour_start {name: hour_start, data_type: timestamptz}
      - &source {name: source, data_type: varchar}
      - {name: vehicle_id, data_type: varchar}
      - {name: measured_at, data_type: timestamptz}
      - {name: speed_kph, data_type: double}
      - {name: latitude, data_type: double}
      - {name: longitude, data_type: double}
      - {name: heading_deg, data_type: double}
      - {name: altitude_m, data_type: double}
      - {name: fuel_pct, data_type: double}
      - {name: battery_pct, data_type: double}
      - {name: odometer_km, data_type: double}
      - {name: engine_rpm, data_type: double}
      - {name: coolant_c, data_type: double}
      - {name: outside_c, data_type: double}
      - {name: ignition, data_type: boolean}
      - {name: extra, data_type: json}
      - &accepted_at {name: accepted_at, data_type: timestamptz}
      - &received_at {name: received_at, data_type: timestamptz}
      - &_build {name: _build, data_type: bigint}

  - name: stg_arrivals
    description: A prediction. Of two for one vehicle, platform and instant, the shorter wait.
    config: {meta: {kind: arrival}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, line_id, stop_id, measured_at]}
      - accepted_lines
      - accepted_modes
      - waits_in_range
    columns:
      - *hour_start
      - *source
      - {name: line_id, data_type: varchar}
      - {name: line_name, data_type: varchar}
      - {name: mode, data_type: varchar}
      - {name: stop_id, data_type: varchar}
      - {name: stop_name, data_type: varchar}
      - {name: platform, data_type: varchar}
      - {name: direction, data_type: varchar}
      - {name: destination_id, data_type: varchar}
      - {name: destination_name, data_type: varchar}
      - {name: vehicle_id, data_type: varchar}
      - {name: measured_at, data_type: timestamptz}
      - {name: expected_at, data_type: timestamptz}
      - {name: wait_s, data_type: integer}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_delays
    description: How late a trip was at its next stop. Of two at one instant, the greater.
    config: {meta: {kind: delay}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, trip_id, measured_at]}
      - accepted_lines
      - accepted_modes
    columns:
      - *hour_start
      - *source
      - {name: trip_id, data_type: varchar}
      - {name: service_date, data_type: date}
      - {name: start_time_s, data_type: integer}
      - {name: vehicle_id, data_type: varchar}
      - {name: line_id, data_type: varchar}
      - {name: line_name, data_type: varchar}
      - {name: mode, data_type: varchar}
      - {name: operator_id, data_type: varchar}
      - {name: operator_name, data_type: varchar}
      - {name: stop_id, data_type: varchar}
      - {name: stop_sequence, data_type: integer}
      - {name: station_id, data_type: varchar}
      - {name: station_name, data_type: varchar}
      - {name: latitude, data_type: double}
      - {name: longitude, data_type: double}
      - {name: measured_at, data_type: timestamptz}
      - {name: delay_s, data_type: integer}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_cancellations
    description: A report that a trip was cancelled.
    config: {meta: {kind: cancellation}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, trip_id, measured_at]}
    columns:
      - *hour_start
      - *source
      - {name: trip_id, data_type: varchar}
      - {name: service_date, data_type: date}
      - {name: start_time_s, data_type: integer}
      - {name: vehicle_id, data_type: varchar}
      - {name: line_id, data_type: varchar}
      - {name: line_name, data_type: varchar}
      - {name: mode, data_type: varchar}
      - {name: operator_id, data_type: varchar}
      - {name: operator_name, data_type: varchar}
      - {name: measured_at, data_type: timestamptz}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_line_statuses
    description: One of a line's statuses at one poll.
    config: {meta: {kind: line_status}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, line_id, severity, accepted_at]}
      - accepted_lines
      - accepted_modes
    columns:
      - *hour_start
      - *source
      - {name: line_id, data_type: varchar}
      - {name: line_name, data_type: varchar}
      - {name: mode, data_type: varchar}
      - {name: severity, data_type: integer}
      - {name: description, data_type: varchar}
      - {name: reason, data_type: varchar}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_stops
    description: A stop point at one poll.
    config: {meta: {kind: stop}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, stop_id, accepted_at]}
    columns:
      - *hour_start
      - *source
      - {name: stop_id, data_type: varchar}
      - {name: name, data_type: varchar}
      - {name: station_id, data_type: varchar}
      - {name: modes, data_type: varchar}
      - {name: latitude, data_type: double}
      - {name: longitude, data_type: double}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_service_alerts
    description: A notice to passengers, as one message of a feed had it.
    config: {meta: {kind: service_alert}}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, alert_id, measured_at]}
    columns:
      - *hour_start
      - *source
      - {name: alert_id, data_type: varchar}
      - {name: measured_at, data_type: timestamptz}
      - {name: cause, data_type: varchar}
      - {name: effect, data_type: varchar}
      - {name: severity, data_type: varchar}
      - {name: header, data_type: varchar}
      - {name: description, data_type: varchar}
      - {name: url, data_type: varchar}
      - {name: periods, data_type: json}
      - {name: subjects, data_type: json}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_snapshots
    description: An answer of a feed.
    config: {meta: {kind: snapshot}}
    columns:
      - *hour_start
      - *source
      - {name: measured_at, data_type: timestamptz}
      - {name: entities, data_type: integer}
      - *accepted_at
      - *received_at
      - *_build

  - name: stg_rejects
    description: Input that a gateway could not parse.
    config: {meta: {kind: reject}}
    columns:
      - *hour_start
      - *source
      - {name: gateway, data_type: varchar}
      - {name: run, data_type: varchar}
      - {name: number, data_type: bigint}
      - {name: reason, data_type: varchar}
      - *accepted_at
      - *received_at
      - *_build
