{{/* What every rollup is grouped by. The object tables add their own. */}}
{{define "dimensions"}}
    cluster     LowCardinality(String),
    controller  LowCardinality(String),
    resource    LowCardinality(String),
    namespace   LowCardinality(String),
    subresource LowCardinality(String),
    verb        LowCardinality(String),
    user        LowCardinality(String),
    agent       LowCardinality(String),
    version     LowCardinality(String),
    manager     LowCardinality(String),
    outcome     LowCardinality(String),
    evidence    LowCardinality(String),
    change      LowCardinality(String),
    reason      LowCardinality(String),
    body        LowCardinality(String),
    pattern     LowCardinality(String),
    rival       LowCardinality(String)
{{end}}
{{define "where"}}cluster, controller, resource, namespace{{end}}
{{define "how"}}subresource, verb, user, agent, version, manager, outcome, evidence, change, reason, body, pattern, rival{{end}}

{{/* Sums are signed: a corrected verdict is -1 in one row and +1 in another. Times count from the row's own. */}}
{{define "measures"}}
    writes      SimpleAggregateFunction(sum, Int64)  CODEC(T64, ZSTD(1)),
    bytes       SimpleAggregateFunction(sum, Int64)  CODEC(T64, ZSTD(1)),
    server_us   SimpleAggregateFunction(sum, Int64)  CODEC(T64, ZSTD(1)),
    generations SimpleAggregateFunction(sum, Int64)  CODEC(T64, ZSTD(1)),
    elapsed_ms  SimpleAggregateFunction(sum, Int64)  CODEC(T64, ZSTD(1)),
    first_ms    SimpleAggregateFunction(min, UInt32) CODEC(T64, ZSTD(1)),
    last_ms     SimpleAggregateFunction(max, UInt32) CODEC(T64, ZSTD(1))
{{end}}

{{define "object columns"}}
    name      String CODEC(ZSTD(1)),
    object_id UInt64 CODEC(ZSTD(1)),
    instance  LowCardinality(String),
    fields    LowCardinality(String),
    suspects  LowCardinality(String),
    sample    SimpleAggregateFunction(max, String) CODEC(ZSTD(1))
{{end}}

CREATE TABLE IF NOT EXISTS {{local "settings"}} {{on}} (
    name   String,
    value  Int64,
    set_at DateTime64(6, 'UTC')
) ENGINE = {{engine "MergeTree"}} ORDER BY (name, set_at);
{{distribute "settings" "cityHash64(name)"}}

-- The only rollup that is inserted into; the materialized views fill the rest.
CREATE TABLE IF NOT EXISTS {{local "objects_minute"}} {{on}} (
    minute DateTime('UTC') CODEC(Delta, ZSTD(1)),
    {{template "dimensions"}}, {{template "object columns"}}, {{template "measures"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toDate(minute)
PRIMARY KEY (toStartOfHour(minute), {{template "where"}}, name)
ORDER BY (toStartOfHour(minute), {{template "where"}}, name, object_id, {{template "how"}}, instance, fields, suspects, minute)
SETTINGS {{dedup}};
{{distribute "objects_minute" "object_id"}}

CREATE TABLE IF NOT EXISTS {{local "objects_hour"}} {{on}} (
    hour DateTime('UTC') CODEC(Delta, ZSTD(1)),
    {{template "dimensions"}}, {{template "object columns"}}, {{template "measures"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toMonday(hour)
PRIMARY KEY (toDate(hour), {{template "where"}}, name)
ORDER BY (toDate(hour), {{template "where"}}, name, object_id, {{template "how"}}, instance, fields, suspects, hour)
SETTINGS {{dedup}};
{{distribute "objects_hour" "object_id"}}

CREATE TABLE IF NOT EXISTS {{local "objects_day"}} {{on}} (
    day DateTime('UTC') CODEC(Delta, ZSTD(1)),
    {{template "dimensions"}}, {{template "object columns"}}, {{template "measures"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toMonday(day)
PRIMARY KEY (day, {{template "where"}}, name)
ORDER BY (day, {{template "where"}}, name, object_id, {{template "how"}}, instance, fields, suspects)
SETTINGS {{dedup}};
{{distribute "objects_day" "object_id"}}

CREATE TABLE IF NOT EXISTS {{local "totals_minute"}} {{on}} (
    minute DateTime('UTC') CODEC(Delta, ZSTD(1)),
    {{template "dimensions"}}, {{template "measures"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toDate(minute)
PRIMARY KEY (toStartOfHour(minute), {{template "where"}})
ORDER BY (toStartOfHour(minute), {{template "where"}}, {{template "how"}}, minute)
SETTINGS {{dedup}};
{{distribute "totals_minute" "cityHash64(cluster)"}}

CREATE TABLE IF NOT EXISTS {{local "totals_hour"}} {{on}} (
    hour DateTime('UTC') CODEC(Delta, ZSTD(1)),
    {{template "dimensions"}}, {{template "measures"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toMonday(hour)
PRIMARY KEY (toDate(hour), {{template "where"}})
ORDER BY (toDate(hour), {{template "where"}}, {{template "how"}}, hour)
SETTINGS {{dedup}};
{{distribute "totals_hour" "cityHash64(cluster)"}}

-- When each cluster was heard from, kept by the minute for as long as the hours are.
CREATE TABLE IF NOT EXISTS {{local "coverage"}} {{on}} (
    minute   DateTime('UTC') CODEC(Delta, ZSTD(1)),
    cluster  LowCardinality(String),
    first_ms SimpleAggregateFunction(min, UInt32) CODEC(T64, ZSTD(1)),
    last_ms  SimpleAggregateFunction(max, UInt32) CODEC(T64, ZSTD(1))
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toMonday(minute)
ORDER BY (minute, cluster)
SETTINGS {{dedup}};
{{distribute "coverage" "cityHash64(cluster)"}}

-- The events that an import has counted, so that no later import counts them again.
CREATE TABLE IF NOT EXISTS {{local "imported"}} {{on}} (
    minute   DateTime('UTC') CODEC(Delta, ZSTD(1)),
    event_id UInt64 CODEC(Delta, ZSTD(1))
) ENGINE = {{engine "MergeTree"}}
PARTITION BY toMonday(minute)
ORDER BY (minute, event_id)
SETTINGS {{dedup}};
{{distribute "imported" "event_id"}}

{{define "sums"}}sum(m.writes) AS writes, sum(m.bytes) AS bytes, sum(m.server_us) AS server_us, sum(m.generations) AS generations{{end}}
{{define "ms into day"}}toUInt32(toUInt32(m.minute) % 86400 * 1000){{end}}
{{define "ms into hour"}}toUInt32(toMinute(m.minute) * 60000){{end}}

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_objects_hour {{on}} TO {{local "objects_hour"}} AS
SELECT toStartOfHour(m.minute) AS hour, {{template "where"}}, {{template "how"}}, name, object_id, instance, fields, suspects,
    sample, writes, bytes, server_us, generations,
    m.elapsed_ms + m.writes * {{template "ms into hour"}} AS elapsed_ms,
    toUInt32(m.first_ms + {{template "ms into hour"}}) AS first_ms,
    toUInt32(m.last_ms + {{template "ms into hour"}}) AS last_ms
FROM {{local "objects_minute"}} AS m;

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_objects_day {{on}} TO {{local "objects_day"}} AS
SELECT toStartOfDay(m.minute) AS day, {{template "where"}}, {{template "how"}}, name, object_id, instance, fields, suspects,
    sample, writes, bytes, server_us, generations,
    m.elapsed_ms + m.writes * {{template "ms into day"}} AS elapsed_ms,
    toUInt32(m.first_ms + {{template "ms into day"}}) AS first_ms,
    toUInt32(m.last_ms + {{template "ms into day"}}) AS last_ms
FROM {{local "objects_minute"}} AS m;

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_totals_minute {{on}} TO {{local "totals_minute"}} AS
SELECT minute, {{template "where"}}, {{template "how"}}, {{template "sums"}},
    sum(m.elapsed_ms) AS elapsed_ms, min(m.first_ms) AS first_ms, max(m.last_ms) AS last_ms
FROM {{local "objects_minute"}} AS m
GROUP BY minute, {{template "where"}}, {{template "how"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_totals_hour {{on}} TO {{local "totals_hour"}} AS
SELECT toStartOfHour(m.minute) AS hour, {{template "where"}}, {{template "how"}}, {{template "sums"}},
    sum(m.elapsed_ms + m.writes * {{template "ms into hour"}}) AS elapsed_ms,
    toUInt32(min(m.first_ms + {{template "ms into hour"}})) AS first_ms,
    toUInt32(max(m.last_ms + {{template "ms into hour"}})) AS last_ms
FROM {{local "objects_minute"}} AS m
GROUP BY hour, {{template "where"}}, {{template "how"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_coverage {{on}} TO {{local "coverage"}} AS
SELECT minute, cluster, min(m.first_ms) AS first_ms, max(m.last_ms) AS last_ms
FROM {{local "objects_minute"}} AS m
GROUP BY minute, cluster;

-- Each cluster's stretches of data. A silence ends one if it lasts over two
-- minutes and over three times the median, as in query.JoinMinutes.
CREATE VIEW IF NOT EXISTS observed_spans {{on}} AS
SELECT cluster, fromUnixTimestamp64Milli(span.1, 'UTC') AS first_write, fromUnixTimestamp64Milli(span.2, 'UTC') AS last_write
FROM (
    SELECT cluster,
        arraySort(groupArray(first)) AS firsts,
        arraySort(groupArray(last)) AS lasts,
        arrayMap((next, previous) -> next - previous, arrayPopFront(firsts), arrayPopBack(lasts)) AS silences,
        greatest(120000, if(length(silences) >= 3, 3 * arraySort(silences)[intDiv(length(silences) + 1, 2)], 0)) AS longest,
        arrayMap(silence -> silence > longest, silences) AS outages,
        arrayZip(
            arrayFilter((t, starts) -> starts, firsts, arrayPushFront(outages, 1)),
            arrayFilter((t, ends) -> ends, lasts, arrayPushBack(outages, 1))) AS spans
    FROM (
        SELECT cluster, toInt64(minute) * 1000 + min(first_ms) AS first, toInt64(minute) * 1000 + max(last_ms) AS last
        FROM coverage
        WHERE minute >= {from:DateTime('UTC')} AND minute < {to:DateTime('UTC')}
        GROUP BY cluster, minute
    )
    GROUP BY cluster
) ARRAY JOIN spans AS span;
