{# Each check gives a `problem` in words for each row that fails it. #}

{% test keys_not_null(model, keys) %}
  {%- for key in keys %}
  {{ 'union all' if not loop.first }}
  select format('a row of source "{}" has no {{ key }}', coalesce(source, '')) as problem
  from {{ model }}
  where _build > {{ progress('published') }} and {{ key }} is null
  {%- endfor %}
{% endtest %}

{% test accepted_lines(model) %}
  select format('source "{}" has the line "{}", which is not in lake.lines', source, line_id)
    as problem
  from {{ model }}
  join {{ source('settings', 'lines') }} on lower(scope) in (lower(mode), lower(source))
  where _build > {{ progress('published') }} and not list_contains(accepted, lower(line_id))
{% endtest %}

{% test accepted_modes(model) %}
  select format('source "{}" has the mode "{}", which is not in lake.modes', source, mode) as problem
  from {{ model }}
  where _build > {{ progress('published') }}
    and lower(mode) not in (from {{ source('settings', 'modes') }})
{% endtest %}

{% test waits_in_range(model) %}
  select
    format(
      'source "{}" has a wait of {} s on line "{}", outside 0 to lake.max_wait ({} s)',
      source, wait_s, line_id, max_wait_s
    ) as problem
  from {{ model }}, {{ source('settings', 'limits') }}
  where _build > {{ progress('published') }} and wait_s not between 0 and max_wait_s
{% endtest %}

{# A silence that was accepted is passed over until the source has delivered again. #}
{% test sources_fresh(model) %}
  select
    format(
      'source "{}" has been silent for {} s, and lake.freshness allows {} s',
      source, floor(silent_s)::bigint, allowed_s
    ) as problem
  from (
    select
      source,
      {{ seconds_between('received_at', 'listed_at') }} as silent_s,
      case when name is not null then limit_s when is_feed then feed_freshness_s end as allowed_s
    from {{ model }}
    cross join {{ source('settings', 'limits') }}
    left join {{ source('settings', 'freshness') }} on lower(name) = lower(source)
    where _build > {{ progress('accepted') }}
  )
  where silent_s > allowed_s
{% endtest %}
