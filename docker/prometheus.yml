global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Finds every replica of a scaled stage.
  - job_name: waybill-replicas
    dns_sd_configs:
      - names: [bridge, unpack, load, window, notify, archive, retention, api]
        type: A
        port: 9470

  # A stopped container leaves the DNS, so whether a stage is up is asked by name.
  - job_name: waybill
    static_configs:
      - targets: [bridge:9470, unpack:9470, load:9470, window:9470, notify:9470, archive:9470,
                  retention:9470, api:9470]
    metric_relabel_configs:
      - { action: drop, source_labels: [__name__], regex: .+ }
