-- Predictions with their headways, and the line's state if it was polled in the half hour before.
{%- set changed %}
  {{ new_hours(ref('stg_arrivals')) }}
  union
  select hour_start + to_hours(shift)
  from ({{ new_hours(ref('int_line_polls')) }}), (values (0), (1)) as shifts(shift)
{%- endset %}

with arrivals as (
  select * replace (coalesce(expected_at, measured_at + to_seconds(wait_s)) as expected_at)
  from {{ ref('stg_arrivals') }}
  where {{ in_hours(changed) }}
),

polls as (
  select line_id, accepted_at as polled_at, bool_or(is_disrupted) as is_disrupted
  from {{ ref('int_line_polls') }}
  where {{ in_hours(changed, [-1, 0]) }}
  group by all
)

select
  hour_start, source, arrivals.line_id, line_name, mode, stop_id, stop_name, platform, direction,
  destination_name, vehicle_id, measured_at, expected_at,
  wait_s as expected_wait_seconds,
  row_number() over queue = 1 as is_next,
  round({{ seconds_between('lag(expected_at) over queue', 'expected_at') }})::bigint as headway_s,
  if({{ seconds_between('polled_at', 'measured_at') }} <= 1800, is_disrupted, null) as is_disrupted,
  {{ this_build() }}
from arrivals
asof left join polls on arrivals.line_id = polls.line_id and measured_at >= polled_at
window queue as (
  partition by source, arrivals.line_id, stop_id, platform, measured_at
  order by expected_at, wait_s, vehicle_id
)
