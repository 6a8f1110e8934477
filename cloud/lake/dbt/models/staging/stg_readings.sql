{{ config(unique_key=['hour_start', 'source', 'vehicle_id']) }}

{%- set key = 'hour_start, source, vehicle_id, measured_at' %}
{%- set not_signals = key.split(', ') + ['extra', 'accepted_at', 'received_at', '_build'] %}

with changed as (
  select distinct hour_start, source, vehicle_id
  from {{ source('raw', 'readings') }}
  where {{ is_new() }}
),

-- Of a signal's versions the lowest precedence wins: the latest replacement, else the first that
-- was received, else the first that a replay found. Its parts are packed in one number for speed.
versions as (
  select
    raw.*,
    (
      case pass
        when 'replace' then -epoch_ms(corrected_at)
        when 'replay' then epoch_ms(corrected_at) + (1::bigint << 42)
        else epoch_ms(received_at)
      end::hugeint * (1::hugeint << 82)
      + coalesce(epoch_ms(accepted_at), 0)::hugeint * (1::bigint << 40)
      + if(pass = 'replace', -line, line)
    ) as precedence
  from {{ source('raw', 'readings') }} as raw
  semi join changed
    on (raw.hour_start, raw.source) = (changed.hour_start, changed.source)
    and raw.vehicle_id is not distinct from changed.vehicle_id
),

merged as (
  select
    {{ key }},
    {%- for signal in model.columns if signal not in not_signals %}
    arg_min({{ signal }}, precedence) as {{ signal }},
    {%- endfor %}
    min(extra) as extra,
    min(extra) <> max(extra) as extras_differ,
    min(accepted_at) as accepted_at,
    min(received_at) as received_at,
    max(_build) as _build
  from versions
  group by all
),

merged_extras as (
  select
    {{ key }},
    list_reduce(
      list(extra order by precedence desc), lambda under, above: json_merge_patch(under, above)
    ) as all_extra
  from versions
  semi join (from merged where extras_differ) using ({{ key }})
  where extra is not null
  group by all
)

select * exclude (extras_differ, all_extra) replace (coalesce(all_extra, extra)::json as extra)
from merged
left join merged_extras using ({{ key }})
