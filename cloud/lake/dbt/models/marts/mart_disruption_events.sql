-- A late poll can split an event or move its start, so a line's events are found again from the
-- start of the one that its earliest new poll may touch.
{{ config(
  unique_key=['source', 'line_id'],
  incremental_predicates=['stored.started_at >= fresh.started_at']
) }}

with changed as (
  select source, line_id, min(accepted_at) as since
  from {{ ref('int_line_polls') }}
  where {{ is_new() }}
  group by all
),

restarts as (
  {%- if is_incremental() %}
  select changed.source, changed.line_id, least(since, min(started_at)) as since
  from changed
  left join {{ this }} as stored
    on (stored.source, stored.line_id) = (changed.source, changed.line_id)
    and coalesce(ended_at, 'infinity') >= since
  group by changed.source, changed.line_id, changed.since
  {%- else %}
  from changed
  {%- endif %}
),

polls as (
  select
    *,
    min(accepted_at) filter (where not is_disrupted) over (
      partition by source, line_id order by accepted_at desc
    ) as ended_at
  from {{ ref('int_line_polls') }}
  join restarts using (source, line_id)
  where accepted_at >= since and accepted_at >= (select min(since) from restarts)
)

select
  source, line_id,
  max(line_name) as line_name,
  max(mode) as mode,
  min(accepted_at) as started_at,
  max(accepted_at) as last_seen_at,
  ended_at,
  {{ seconds_between('started_at', 'coalesce(ended_at, last_seen_at)') }} as duration_s,
  count(*) as poll_count,
  min(severity) as severity,
  first(description order by polls.severity, accepted_at) as description,
  first(reason order by polls.severity, accepted_at) as reason,
  {{ this_build() }}
from polls
where is_disrupted
group by source, line_id, ended_at
