{{ deduplicate(
  source('raw', 'arrivals'),
  key=['source', 'line_id', 'stop_id', 'platform', 'vehicle_id', 'measured_at'],
  preference=['wait_s', 'destination_name nulls first']
) }}
