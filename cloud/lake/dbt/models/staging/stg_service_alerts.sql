{{ deduplicate(
  source('raw', 'service_alerts'),
  key=['source', 'alert_id', 'measured_at']
) }}
