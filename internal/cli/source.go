package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/churnq/churnq/internal/classify"
	"github.com/churnq/churnq/internal/config"
	"github.com/churnq/churnq/internal/engine"
	"github.com/churnq/churnq/internal/logfile"
	"github.com/churnq/churnq/internal/naming"
	"github.com/churnq/churnq/internal/offline"
	"github.com/churnq/churnq/internal/query"
	"github.com/churnq/churnq/internal/render"
	"github.com/churnq/churnq/internal/settings"
	"github.com/churnq/churnq/internal/store"
)

// withScope opens the selected source, and runs a command on the selected part of it.
func (a *app) withScope(ctx context.Context, run func(query.Scope) error) error {
	return a.withSource(ctx, func(source query.Source) error {
		scope, err := a.scopeOf(ctx, source)
		if err != nil {
			return err
		}
		return run(scope)
	})
}

func (a *app) withSource(ctx context.Context, run func(query.Source) error) error {
	if len(a.files) > 0 {
		var source query.Source
		err := a.readFiles(func(in offline.Input) (summary offline.Summary, err error) {
			source, summary, err = offline.Load(ctx, in)
			return summary, err
		})
		if err != nil {
			return err
		}
		return run(source)
	}
	if err := a.validate(); err != nil {
		return err
	}
	server, done, err := a.Reach(ctx, false)
	if errors.Is(err, engine.ErrNoStore) {
		return fmt.Errorf("%w\nStart churnq-ingest or run `churnq-ingest import PATH`, or choose a source with -f, --data-dir or --clickhouse", err)
	}
	if err != nil {
		return err
	}
	defer done() //nolint:errcheck // nothing was written, so nothing can be lost
	s, err := store.Open(ctx, server)
	if err != nil {
		return err
	}
	defer s.Close()
	return run(s)
}

// readFiles shows progress while read runs, and afterwards what was skipped.
func (a *app) readFiles(read func(offline.Input) (offline.Summary, error)) error {
	if err := a.validate(); err != nil {
		return err
	}
	progress, erase := render.Progress(a.stderr)
	summary, err := read(offline.Input{
		Paths:    a.files,
		Files:    logfile.Options{Limits: a.Limits(), Cluster: settings.DefaultCluster, Stdin: a.stdin, Progress: progress},
		Classify: a.Classify(),
	})
	erase()
	if warning := summary.Warning(); warning != "" && err == nil {
		a.note(warning)
	}
	if evicted := summary.Evicted; evicted.Bodies+evicted.Objects > 0 {
		a.note(fmt.Sprintf("To stay within --history-budget, %d bodies and %d objects were forgotten early; more writes may be unexamined or unknown.",
			evicted.Bodies, evicted.Objects))
	}
	return err
}

// eachVerdict passes every write in the files to final.
func (a *app) eachVerdict(ctx context.Context, final func(*classify.Count)) error {
	return a.readFiles(func(in offline.Input) (offline.Summary, error) { return offline.Each(ctx, in, nil, final) })
}

func (a *app) scopeOf(ctx context.Context, source query.Source) (query.Scope, error) {
	if len(a.files) == 0 {
		return query.NewScope(ctx, source, a.storeWindow(time.Now()), a.filter())
	}
	window, err := source.Extent(ctx)
	if err == nil && !window.IsZero() {
		window = a.fileWindow(window.From, window.To.Add(-time.Second))
	}
	if err != nil {
		return query.Scope{}, err
	}
	return query.NewScope(ctx, source, window, a.filter())
}

// noteEmpty says why a scope has no writes, and where there are some.
func (a *app) noteEmpty(ctx context.Context, scope query.Scope) error {
	reason, err := whyEmpty(ctx, scope, a.patterns, len(a.files) > 0)
	if reason != "" {
		a.note(reason)
	}
	return err
}

func whyEmpty(ctx context.Context, scope query.Scope, patterns [query.NumDimensions][]string, files bool) (string, error) {
	if rows, err := scope.Rows(ctx, scope.Query()); err != nil || len(rows) > 0 {
		return "", err
	}
	extent, err := scope.Extent(ctx)
	if err != nil {
		return "", err
	}
	switch {
	case extent.IsZero() && files:
		return "No writes: the input holds audit events, but no finished create, update, patch or delete.", nil
	case extent.IsZero():
		return "No writes: the store is empty. Check that the apiserver's audit webhook points at churnq-ingest; it sends a batch every 30 s by default.", nil
	}
	period, held := render.Period(scope.Window.From, scope.Window.To), "There is data from "+render.Period(extent.From, extent.To)
	all := query.Query{Window: scope.Window}
	if rows, err := scope.Rows(ctx, all); err != nil || len(rows) == 0 {
		return fmt.Sprintf("No writes from %s. %s; choose it with --since, or with --from %s.", period, held, extent.From.Format("2006-01-02T15:04Z")), err
	}
	for _, c := range scope.Filter.Conditions {
		all.By = []query.Dimension{c.Dimension}
		rows, err := scope.Rows(ctx, all)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(rows, func(r query.Row) bool { return c.Match.MatchString(r.Key[c.Dimension]) }) {
			typed := strings.Join(patterns[c.Dimension], ",")
			return fmt.Sprintf("No write from %s has that %s%s %s.", period, c.Dimension,
				cmp.Or(config.Suggest(typed, namesIn(rows, c.Dimension)), "."), held), nil
		}
	}
	return fmt.Sprintf("No patch, update or failed write from %s matches all the filters; --verb chooses other writes. %s.", period, held), nil
}

// namesIn returns a dimension's values as a user would type them.
func namesIn(rows []query.Row, d query.Dimension) []string {
	names := map[string]bool{}
	for i := range rows {
		name := rows[i].Key[d]
		switch d {
		case query.Controller:
			name = naming.Short(name)
		case query.Resource:
			name, _ = query.SplitResource(name)
		}
		names[name] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}
