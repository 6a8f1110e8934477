sources:
  - name: raw
    description: Views of the raw Parquet, narrowed by each build to the hours that have new records.
    schema: pending
    tables:
      - name: readings
      - name: arrivals
      - name: delays
      - name: cancellations
      - name: line_statuses
      - name: stops
      - name: service_alerts
      - name: snapshots
      - name: rejects

  - name: settings
    description: What `[lake]` in waybill.toml asks of the checks.
    tables:
      - name: limits
      - name: lines
      - name: modes
      - name: freshness
