-- A stop point that appears or moves changes every hour in which it had arrivals.
{%- set changed %}
  {{ new_hours(ref('int_arrivals')) }}
  union {{ new_hours(ref('int_delays')) }}
  union
  select hour_start
  from {{ this }} as stored
  join (from {{ ref('int_stops') }} where {{ is_new() }}) as stops using (stop_id)
  where prediction_count > 0
    and (stored.station_id, stored.latitude, stored.longitude)
      is distinct from (stops.station_id, stops.latitude, stops.longitude)
{%- endset %}
{%- set hours = in_hours(changed) %}

with waits as (
  select hour_start, source, stop_id, line_id, max(stop_name) as stop_name, {{ wait_figures() }}
  from {{ ref('int_arrivals') }}
  where {{ hours }}
  group by all
),

delays as (
  select
    hour_start, source, stop_id, line_id,
    max(station_name) as stop_name,
    max(station_id) as station_id,
    max(latitude) as latitude,
    max(longitude) as longitude,
    {{ delay_figures() }}
  from {{ ref('int_delays') }}
  where {{ hours }} and stop_id is not null
  group by all
)

select
  hour_start, source, stop_id, line_id, stop_name, station_id, latitude, longitude,
  waits.* exclude (hour_start, source, stop_id, line_id, stop_name),
  0 as delay_count, 0 as unknown_delay_count, {{ this_build() }}
from waits
left join (select stop_id, station_id, latitude, longitude from {{ ref('int_stops') }})
  using (stop_id)
union all by name
select *, 0 as prediction_count, {{ this_build() }} from delays
