{{ deduplicate(
  source('raw', 'cancellations'),
  key=['source', 'trip_id', 'service_date', 'start_time_s', 'measured_at']
) }}
