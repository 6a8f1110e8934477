{{ deduplicate(
  source('raw', 'rejects'),
  key=['gateway', 'run', 'number']
) }}
