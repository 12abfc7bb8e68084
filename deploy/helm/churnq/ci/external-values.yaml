mode: external
clickhouse:
  dsn: clickhouse://churnq@clickhouse:9000/churnq
  passwordSecret: churnq-clickhouse
webhook:
  clientCASecret: churnq-client-ca
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
