-- A line's state at each poll. TfL's 10, 18, 19 and 20 are good service, no issues, information
-- and the nightly closing. Of several disruptions, the one with the lowest code is described.
with statuses as (
  select *, severity not in (10, 18, 19, 20) as is_disrupted
  from {{ ref('stg_line_statuses') }}
  where {{ in_hours(new_hours(ref('stg_line_statuses'))) }}
)

select
  hour_start, source, line_id, line_name, mode, accepted_at,
  is_disrupted, severity, description, reason, {{ this_build() }}
from statuses
qualify row_number() over (
  partition by source, line_id, accepted_at order by is_disrupted desc, severity, reason
) = 1
