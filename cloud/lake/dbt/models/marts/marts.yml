# `freshness_minutes` is how long a mart may go without a good build before it shows as stale.
# `filed_by` is the column whose date names a row's Parquet file.
models:
  - name: mart_line_performance
    description: Waits, headways, delays and cancellations of a line in an hour.
    config:
      meta: {owner: transit-operations, freshness_minutes: 60, filed_by: hour_start}
    data_tests:
      - keys_not_null:
          arguments: {keys: [hour_start, source, line_id]}

  - name: mart_stop_arrivals
    description: Waits, headways and delays of a line at a stop in an hour.
    config:
      meta: {owner: transit-operations, freshness_minutes: 60, filed_by: hour_start}
    data_tests:
      - keys_not_null:
          arguments: {keys: [hour_start, source, stop_id]}

  - name: mart_disruption_events
    description: An unbroken run of polls at which a line was disrupted.
    config:
      meta: {owner: transit-operations, freshness_minutes: 60, filed_by: started_at}
    data_tests:
      - keys_not_null:
          arguments: {keys: [source, line_id, started_at]}

  - name: mart_vehicle_daily
    description: A vehicle's day in UTC, by one source.
    config:
      meta: {owner: fleet-operations, freshness_minutes: 1440, filed_by: day}
    data_tests:
      - keys_not_null:
          arguments: {keys: [day, source, vehicle_id]}
