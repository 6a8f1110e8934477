{# One raw row for each key: the first by `preference`, and then the first that was received. #}
{% macro deduplicate(relation, key, preference=[]) %}
  select {{ (model.columns or ['*']) | join(', ') }}
  from {{ relation }}
  qualify row_number() over (
    partition by hour_start, {{ key | join(', ') }}
    order by {{ (preference + ['received_at', 'accepted_at', 'line']) | join(', ') }}
  ) = 1
{% endmacro %}

{% macro seconds_between(earlier, later) -%}
  ((epoch_ms({{ later }}) - epoch_ms({{ earlier }})) / 1000)
{%- endmacro %}

{# The nearest rank, as in the five-minute windows. #}
{% macro p90(column) -%} quantile_disc({{ column }}, 0.9) {%- endmacro %}

{# What the marts say of a group of int_arrivals. #}
{% macro wait_figures() -%}
  count(*) as prediction_count,
  count(distinct vehicle_id) as vehicle_count,
  avg(expected_wait_seconds) as mean_wait_s,
  {{ p90('expected_wait_seconds') }} as p90_wait_s,
  max(expected_wait_seconds) as max_wait_s,
  avg(expected_wait_seconds) filter (where is_next) as mean_next_wait_s,
  avg(headway_s) as mean_headway_s,
  max(headway_s) as max_headway_s,
  bool_or(is_disrupted) as is_disrupted
{%- endmacro %}

{# What the marts say of a group of int_delays. #}
{% macro delay_figures() -%}
  count(delay_s) as delay_count,
  count(*) - count(delay_s) as unknown_delay_count,
  avg(delay_s) as mean_delay_s,
  {{ p90('delay_s') }} as p90_delay_s,
  max(delay_s) as max_delay_s,
  avg((delay_s between -60 and 300)::integer) as on_time_share
{%- endmacro %}
