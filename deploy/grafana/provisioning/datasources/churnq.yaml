# Grafana fills these in from its environment.
apiVersion: 1
datasources:
  - name: churnq
    uid: churnq
    type: grafana-clickhouse-datasource
    jsonData:
      host: $CLICKHOUSE_HOST
      port: 9000
      protocol: native
      username: $CLICKHOUSE_USER
      # The dashboards name no database.
      defaultDatabase: churnq
    secureJsonData:
      password: $CLICKHOUSE_PASSWORD
  - name: churnq-prometheus
    uid: churnq-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
