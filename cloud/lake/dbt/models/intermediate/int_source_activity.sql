-- When each source last delivered a usable record, and whether it is a feed that never rests.
{{ config(unique_key=['source']) }}

{%- set feeds = ['arrivals', 'delays', 'line_statuses'] %}
{%- set others = ['readings', 'cancellations', 'stops', 'service_alerts', 'snapshots'] %}

select source, bool_or(is_feed) as is_feed, max(received_at) as received_at, max(_build) as _build
from (
  {%- for kind in feeds + others %}
  {{ 'union all' if not loop.first }}
  select source, {{ kind in feeds }} as is_feed, received_at, _build
  from {{ source('raw', kind) }}
  where {{ is_new() }}
  {%- endfor %}
  {%- if is_incremental() %}
  union all
  from {{ this }}
  {%- endif %}
)
group by source
