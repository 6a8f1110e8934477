{{ deduplicate(
  source('raw', 'snapshots'),
  key=['source', 'measured_at', 'accepted_at']
) }}
