apiVersion: 1
providers:
  - name: churnq
    type: file
    folder: churnq
    options:
      path: /etc/grafana/churnq-dashboards
