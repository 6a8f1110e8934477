-- A step from one position, or speed, to the next belongs to the hour in which it ends.
{{ config(unique_key=['hour_start', 'source', 'vehicle_id']) }}

{%- set longest_step_s = 600 %}
{%- set standing_kph = 2 %}
{%- set hours = new_hours(ref('stg_readings')) %}

with changed as (
  select distinct source, vehicle_id, hour_start + to_hours(shift) as hour_start
  from (
    select distinct source, vehicle_id, hour_start
    from {{ ref('stg_readings') }}
    where {{ is_new() }}
  ), (values (0), (1)) as shifts(shift)
),

readings as (
  select
    hour_start, source, vehicle_id, measured_at, speed_kph, latitude, longitude, odometer_km,
    fuel_pct, battery_pct
  from {{ ref('stg_readings') }}
  semi join changed using (source, vehicle_id)
  where {{ in_hours(hours, [0, 1]) }}
    or (
      {{ in_hours(hours, [-1]) }}
      and {{ seconds_between('hour_start', 'measured_at') }} >= 3600 - {{ longest_step_s }}
    )
),

steps as (
  select
    *,
    lag(latitude ignore nulls) over track as last_latitude,
    lag(longitude ignore nulls) over track as last_longitude,
    lag(speed_kph ignore nulls) over track as last_speed_kph,
    epoch_ms(measured_at)
      - lag(if(latitude is null, null, epoch_ms(measured_at)) ignore nulls) over track
      as since_position_ms,
    epoch_ms(measured_at)
      - lag(if(speed_kph is null, null, epoch_ms(measured_at)) ignore nulls) over track
      as since_speed_ms
  from readings
  window track as (partition by source, vehicle_id order by measured_at)
),

-- Sums are of whole numbers, which come out the same in any order.
measured as (
  select
    *,
    if(since_speed_ms <= {{ longest_step_s }} * 1000, last_speed_kph, null) as recent_kph,
    case
      when latitude is null or since_position_ms > {{ longest_step_s }} * 1000 then null
      -- The position of a standing vehicle wanders.
      when greatest(speed_kph, recent_kph) < {{ standing_kph }} then 0
      else round(2 * 6371008800 * asin(sqrt(
        sin(radians(latitude - last_latitude) / 2) ^ 2
        + cos(radians(latitude)) * cos(radians(last_latitude))
          * sin(radians(longitude - last_longitude) / 2) ^ 2
      )))::bigint
    end as step_mm
  from steps
)

select
  hour_start, source, vehicle_id,
  count(*) as reading_count,
  min(measured_at) as first_measured_at,
  max(measured_at) as last_measured_at,
  count(speed_kph) as speed_count,
  sum(round(speed_kph * 100)::bigint)::bigint as speed_sum_e2,
  max(speed_kph) as max_speed_kph,
  sum(since_speed_ms * (recent_kph >= {{ standing_kph }})::integer)
    filter (where speed_kph is not null)::bigint as moving_ms,
  sum(step_mm)::bigint as gps_distance_mm,
  min(odometer_km) as min_odometer_km,
  max(odometer_km) as max_odometer_km,
  count(odometer_km) as odometer_count,
  min(fuel_pct) as min_fuel_pct,
  min(battery_pct) as min_battery_pct,
  {{ this_build() }}
from measured
semi join changed using (hour_start, source, vehicle_id)
group by hour_start, source, vehicle_id
