{{ deduplicate(
  source('raw', 'line_statuses'),
  key=['source', 'line_id', 'severity', 'reason', 'accepted_at']
) }}
