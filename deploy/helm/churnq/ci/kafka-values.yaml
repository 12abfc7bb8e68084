mode: kafka
clickhouse:
  dsn: clickhouse://churnq@clickhouse:9000/churnq
  passwordSecret: churnq-clickhouse
kafka:
  brokers: ["kafka:9092"]
  sasl: scram-sha-512
  username: churnq
  passwordSecret: churnq-kafka
serviceMonitor: {enabled: true}
