{{ deduplicate(
  source('raw', 'stops'),
  key=['source', 'stop_id', 'accepted_at']
) }}
