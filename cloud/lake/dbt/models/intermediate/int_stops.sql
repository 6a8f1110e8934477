-- Each stop point as it was last seen.
{{ config(unique_key=['stop_id']) }}

{%- set columns = 'stop_id, source, name, station_id, latitude, longitude, accepted_at' %}

with news as (select {{ columns }} from {{ ref('stg_stops') }} where {{ is_new() }})

select *, {{ this_build() }}
from (
  from news
  {%- if is_incremental() %}
  union all
  select {{ columns }} from {{ this }} semi join news using (stop_id)
  {%- endif %}
)
qualify row_number() over (partition by stop_id order by accepted_at desc, source) = 1
