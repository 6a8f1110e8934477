apiVersion: 1
providers:
  - name: Waybill
    type: file
    options:
      path: /etc/grafana/dashboards
