apiVersion: 1
datasources:
  - name: Waybill Prometheus
    uid: waybill-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
