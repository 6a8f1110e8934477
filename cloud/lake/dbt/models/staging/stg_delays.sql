{{ deduplicate(
  source('raw', 'delays'),
  key=['source', 'trip_id', 'service_date', 'start_time_s', 'stop_id', 'measured_at'],
  preference=['delay_s desc nulls last']
) }}
