global:
  scrape_interval: 15s
rule_files: [/etc/prometheus/alerts.yaml]
scrape_configs:
  - job_name: churnq-relay
    static_configs: [{targets: ["relay:9880"]}]
  - job_name: churnq-consumer
    static_configs: [{targets: ["consumer:9880"]}]
