-- The measurements that count: as in the windows, the latest of a trip and stop in five minutes.
select * exclude (_build), {{ this_build() }}
from {{ ref('stg_delays') }}
where {{ in_hours(new_hours(ref('stg_delays'))) }}
qualify row_number() over (
  partition by epoch_ms(measured_at) // 300000, source, trip_id, service_date, start_time_s, stop_id
  order by measured_at desc
) = 1
