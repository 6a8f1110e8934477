waybill:
  target: lake
  outputs:
    lake:
      type: duckdb
      path: "{{ env_var('WAYBILL_WAREHOUSE') }}"
      threads: 1
      # As in waybill_lake/database.py: DuckDB shares a file only between like connections.
      config_options:
        autoinstall_known_extensions: false
        autoload_known_extensions: false
