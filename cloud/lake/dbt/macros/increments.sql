{#
  Every row has a `_build`: in staging the number of the landing that brought it, elsewhere that of
  the build that computed it. A model computes again, whole, each slice (its `unique_key`) in which
  an input is newer than the last build that ran to its end. So a repeated or broken-off build does
  no harm, and the order in which records came leaves no trace.
#}

{# A number of waybill_lake/state.py. Parsing must not see it, or it would be done on every build. #}
{% macro progress(name) -%}
  {{ env_var('WAYBILL_LAKE_' ~ name | upper) | int if execute else 0 }}::bigint
{%- endmacro %}

{% macro is_new() -%} _build > {{ progress('modelled') }} {%- endmacro %}

{% macro this_build() -%} {{ progress('build') }} as _build {%- endmacro %}

{% macro new_hours(relation) -%}
  select distinct hour_start from {{ relation }} where {{ is_new() }}
{%- endmacro %}

{#
  A condition for the hours that `query` gives, moved by each of `shifts` hours. They are written
  out, so that DuckDB skips the blocks of all other hours.
#}
{% macro in_hours(query, shifts=[0]) -%}
  {%- if execute and is_incremental() -%}
    {%- set hours = run_query(
      "select distinct (hour_start + to_hours(shift))::varchar"
      ~ " from (" ~ query ~ "), unnest(" ~ shifts ~ ") as shifts(shift)"
    ).columns[0].values() -%}
    {%- if hours -%} hour_start in ('{{ hours | join("', '") }}') {%- else -%} false {%- endif -%}
  {%- else -%}
    true
  {%- endif -%}
{%- endmacro %}

{% macro get_incremental_slices_sql(arguments) %}
  {%- set target, fresh = arguments.target_relation, arguments.temp_relation -%}
  {%- set keys = arguments.unique_key -%}
  {%- set predicates = arguments.incremental_predicates or [] -%}
  delete from {{ target }} as stored
  using (select distinct {{ '*' if predicates else keys | join(', ') }} from {{ fresh }}) as fresh
  where true
    {%- for key in keys %} and stored.{{ key }} is not distinct from fresh.{{ key }} {% endfor %}
    {%- for predicate in predicates %} and {{ predicate }} {% endfor %}
    {%- if 'hour_start' in keys %}
      {%- set hours = in_hours('select distinct hour_start from ' ~ fresh) %}
      and {{ hours | replace('hour_start', 'stored.hour_start') }}
    {%- endif %};
  insert into {{ target }} by name select * from {{ fresh }}
{% endmacro %}
