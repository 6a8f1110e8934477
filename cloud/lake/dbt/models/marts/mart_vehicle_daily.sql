{{ config(unique_key=['day', 'source', 'vehicle_id']) }}

{%- set hours_of_changed_days %}
  select date_trunc('day', hour_start) as hour_start
  from ({{ new_hours(ref('int_vehicle_hours')) }})
{%- endset %}

select
  hour_start::date as day, source, vehicle_id,
  sum(reading_count)::bigint as reading_count,
  min(first_measured_at) as first_measured_at,
  max(last_measured_at) as last_measured_at,
  if(sum(odometer_count) > 1, round(max(max_odometer_km) - min(min_odometer_km), 3), null)
    as odometer_distance_km,
  round(sum(gps_distance_mm) / 1e6, 3) as gps_distance_km,
  coalesce(odometer_distance_km, gps_distance_km) as distance_km,
  sum(moving_ms) / 1000 as moving_s,
  sum(speed_sum_e2) / sum(speed_count) / 100 as mean_speed_kph,
  max(max_speed_kph) as max_speed_kph,
  min(min_fuel_pct) as min_fuel_pct,
  min(min_battery_pct) as min_battery_pct,
  {{ this_build() }}
from {{ ref('int_vehicle_hours') }} as hours
where {{ in_hours(hours_of_changed_days, range(24) | list) }}
group by day, source, vehicle_id
having max(hours._build) > {{ progress('modelled') }}
