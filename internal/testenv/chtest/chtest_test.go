package chtest_test

import (
	"database/sql"
	"testing"

	_ "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/churnq/churnq/internal/testenv/chtest"
)

func TestBothProtocolsReachTheConfiguredServer(t *testing.T) {
	server := chtest.Start(t, chtest.Config("<macros><shard>seven</shard></macros>"))
	for protocol, dsn := range map[string]string{"http": server.DSN(), "native": server.NativeDSN()} {
		t.Run(protocol, func(t *testing.T) {
			db, err := sql.Open("clickhouse", dsn)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			var shard string
			if err := db.QueryRowContext(t.Context(), "SELECT getMacro('shard')").Scan(&shard); err != nil || shard != "seven" {
				t.Errorf("shard = %q, %v; want seven", shard, err)
			}
		})
	}
}
