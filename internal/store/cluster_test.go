package store_test

import (
	"fmt"
	"testing"

	"github.com/churnq/churnq/internal/engine"
	"github.com/churnq/churnq/internal/store"
	"github.com/churnq/churnq/internal/testenv/chtest"
)

func TestTwoShards(t *testing.T) {
	t.Parallel()
	nodes := []engine.Address{chtest.FreeAddress(t), chtest.FreeAddress(t)}
	config := "<remote_servers><pair>"
	for _, node := range nodes {
		config += fmt.Sprintf("<shard><replica><host>127.0.0.1</host><port>%d</port><user>churnq</user><password>%s</password></replica></shard>",
			node.NativePort, node.Password)
	}
	config += "</pair></remote_servers>"
	var engines []*engine.Engine
	for _, node := range nodes {
		engines = append(engines, chtest.Start(t, chtest.At(node), chtest.Config(config)))
	}
	through := func(first, second engine.Address) string {
		return fmt.Sprintf("clickhouse://churnq:%s@127.0.0.1:%d,127.0.0.1:%d/", first.Password, first.NativePort, second.NativePort)
	}
	dsn := through(nodes[0], nodes[1])
	schema := store.Schema{Cluster: "pair"}

	t.Run("answers as memory does", func(t *testing.T) { testEqualsMemory(t, migrate(t, store.Server{DSN: dsn + "sharded"}, schema)) })
	t.Run("retry through either node", func(t *testing.T) {
		testRetry(t, schema, store.Server{DSN: dsn + "retry"}, store.Server{DSN: through(nodes[1], nodes[0]) + "retry"})
		for i, e := range engines {
			if n := scalar[int64](t, connect(t, in(t, e.DSN(), "retry")), "SELECT sum(writes) FROM objects_minute_local"); n == 0 || n == 1000 {
				t.Errorf("shard %d holds %d of the 1000 writes", i, n)
			}
		}
	})
	t.Run("unknown cluster", func(t *testing.T) {
		if _, err := store.Migrate(t.Context(), store.Server{DSN: dsn + "x"}, store.Schema{Cluster: "nope"}); err == nil {
			t.Error("no error")
		}
	})
}
