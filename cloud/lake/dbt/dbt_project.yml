name: waybill
version: "1.0.0"
profile: waybill

flags:
  send_anonymous_usage_stats: false
  require_generic_test_arguments_property: true

models:
  waybill:
    +materialized: incremental
    +incremental_strategy: slices
    +unique_key: [hour_start]
    staging:
      +contract: {enforced: true}
      +on_schema_change: fail
