<clickhouse>
  <users>
    <grafana>
      <password>grafana</password>
      <networks><ip>::/0</ip></networks>
      <grants><query>GRANT SELECT ON churnq.*</query></grants>
    </grafana>
  </users>
</clickhouse>
