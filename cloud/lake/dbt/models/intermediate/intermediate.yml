models:
  - name: int_source_activity
    data_tests:
      - sources_fresh
