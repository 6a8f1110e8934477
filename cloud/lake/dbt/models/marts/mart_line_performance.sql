{%- set changed %}
  {{ new_hours(ref('int_arrivals')) }}
  union {{ new_hours(ref('int_delays')) }}
  union {{ new_hours(ref('stg_cancellations')) }}
{%- endset %}
{%- set hours = in_hours(changed) %}
{%- set line = 'hour_start, source, line_id, max(line_name) as line_name, max(mode) as mode' %}

with waits as (
  select {{ line }}, {{ wait_figures() }}
  from {{ ref('int_arrivals') }}
  where {{ hours }}
  group by all
),

delays as (
  select {{ line }}, {{ delay_figures() }}
  from {{ ref('int_delays') }}
  where {{ hours }} and line_id is not null
  group by all
),

cancellations as (
  select {{ line }}, count(distinct (trip_id, service_date, start_time_s)) as cancelled_trip_count
  from {{ ref('stg_cancellations') }}
  where {{ hours }} and line_id is not null
  group by all
)

select
  hour_start, source, line_id,
  coalesce(waits.line_name, delays.line_name, cancellations.line_name) as line_name,
  coalesce(waits.mode, delays.mode, cancellations.mode) as mode,
  waits.* exclude (hour_start, source, line_id, line_name, mode)
    replace (coalesce(prediction_count, 0) as prediction_count),
  delays.* exclude (hour_start, source, line_id, line_name, mode) replace (
    coalesce(delay_count, 0) as delay_count,
    coalesce(unknown_delay_count, 0) as unknown_delay_count
  ),
  coalesce(cancelled_trip_count, 0) as cancelled_trip_count,
  {{ this_build() }}
from waits
full join delays using (hour_start, source, line_id)
full join cancellations using (hour_start, source, line_id)
