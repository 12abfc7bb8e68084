package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/churnq/churnq/internal/query"
)

// Extent implements query.Source.
func (s *Store) Extent(ctx context.Context) (extent query.Window, err error) {
	var sql statement
	sql.write("SELECT min(minute), max(minute) + 60 FROM coverage HAVING count() > 0")
	err = s.each(ctx, &sql, []any{&extent.From, &extent.To}, func() {})
	return extent, err
}

// Cover implements query.Source.
func (s *Store) Cover(ctx context.Context, window query.Window, filter query.Filter) (query.Coverage, error) {
	hours := window.Widen(time.Hour)
	if s.onlyHoursAt(window.From) {
		window.From = hours.From
	}
	if s.onlyHoursAt(window.To.Truncate(time.Hour)) {
		window.To = hours.To
	}
	var sql statement
	sql.write("SELECT cluster, first_write, last_write FROM observed_spans(from = ", sql.time(window.From), ", to = ", sql.time(window.To), ")",
		" WHERE true", sql.conditions(filter.Only(query.Cluster)), " ORDER BY first_write")
	coverage := query.Coverage{Window: window, Spans: map[string][]query.Span{}}
	var cluster string
	var span query.Span
	err := s.each(ctx, &sql, []any{&cluster, &span.First, &span.Last}, func() {
		coverage.Spans[cluster] = append(coverage.Spans[cluster], span)
	})
	return coverage, err
}

func (s *Store) onlyHoursAt(t time.Time) bool { return time.Since(t) > s.retention.Minutes }

// Rows implements query.Source.
func (s *Store) Rows(ctx context.Context, q query.Query) ([]query.Row, error) {
	var (
		sql                       statement
		row                       query.Row
		step, micros, first, last int64
	)
	groups, destinations := grouping(q.By, &row.Key)
	if q.Step > 0 {
		seconds := sql.number(int64(q.Step / time.Second))
		groups = append(groups, "intDiv(toInt64(time), "+seconds+") * "+seconds)
		destinations = append(destinations, &step)
	}
	selected := slices.Clone(groups)
	measure := func(expression string, destination any) {
		selected, destinations = append(selected, expression), append(destinations, destination)
	}
	measure("sum(writes)", &row.Total)
	measure("sumIf(writes, outcome = 'noop')", &row.Noop)
	measure("sumIf(writes, body = '"+query.EmptyPatch+"')", &row.EmptyPatch)
	measure("sumIf(writes, outcome = 'real')", &row.Real)
	measure("sumIf(writes, "+cosmetic+")", &row.Cosmetic)
	measure("sumIf(writes, outcome = 'failed')", &row.Failed)
	measure("sumIf(writes, outcome = 'dry_run')", &row.DryRun)
	measure("sumIf(writes, outcome = 'unknown')", &row.Unknown)
	measure("sum(bytes)", &row.Bytes)
	if q.Detail {
		measure("sum(server_us)", &micros)
		measure("sum(generations)", &row.Generations)
		measure("min(toInt64(time) * 1000 + first_ms)", &first)
		measure("max(toInt64(time) * 1000 + last_ms)", &last)
		measure("sum(writes * (toInt64(time) - "+sql.number(q.Window.From.Unix())+") * 1000 + elapsed_ms)", &row.Elapsed)
		if q.NamesObjects() {
			measure("toString(max(sample))", &row.Sample)
		}
	}

	sql.write("SELECT ", strings.Join(selected, ", "), " FROM (", s.parts(&sql, q), ")",
		groupBy(groups), " HAVING sum(writes) >= ", sql.number(max(q.MinWrites, 1)))
	var rows []query.Row
	err := s.each(ctx, &sql, destinations, func() {
		if q.Step > 0 {
			row.Time = time.Unix(step, 0).UTC()
		}
		if q.Detail {
			row.ServerTime = time.Duration(micros) * time.Microsecond
			row.First, row.Last = time.UnixMilli(first).UTC(), time.UnixMilli(last).UTC()
		}
		rows = append(rows, row)
	})
	return rows, err
}

// parts selects q's rows from the smallest tables that can answer: whole hours by the hour, the edges by the minute.
func (s *Store) parts(sql *statement, q query.Query) string {
	table := "totals_"
	if q.NamesObjects() {
		table = "objects_"
	}
	conditions := sql.conditions(q.Filter)
	var parts []string
	add := func(grain string, w query.Window) {
		if !w.IsZero() {
			parts = append(parts, "SELECT "+grain+" AS time, * EXCEPT ("+grain+") FROM "+table+grain+" WHERE "+sql.between(grain, w)+conditions)
		}
	}
	hours := query.Window{From: q.Window.From.Add(time.Hour - 1).Truncate(time.Hour), To: q.Window.To.Truncate(time.Hour)}
	if q.Step%time.Hour != 0 {
		// Where minutes have expired, an hour's writes fall in its first step.
		if expiry := time.Now().Add(time.Hour - s.retention.Minutes).Truncate(time.Hour); expiry.Before(hours.To) {
			hours.To = expiry
		}
	}
	if hours.IsZero() {
		return "SELECT minute AS time, * FROM " + table + "minute WHERE " + sql.between("minute", q.Window) + conditions
	}
	add("minute", query.Window{From: q.Window.From, To: hours.From})
	add("hour", hours)
	add("minute", query.Window{From: hours.To, To: q.Window.To})
	return strings.Join(parts, " UNION ALL ")
}

// Objects implements query.Source.
func (s *Store) Objects(ctx context.Context, q query.Query) (map[query.Key]int64, error) {
	var (
		sql   statement
		key   query.Key
		count int64
	)
	groups, destinations := grouping(q.By, &key)
	sql.write("SELECT ", strings.Join(append(slices.Clone(groups), "toInt64(uniqExact(object_id))"), ", "))
	if hours := q.Window.Widen(time.Hour); hours.Length() == time.Hour && hours.From.Before(q.Window.From) && hours.To.After(q.Window.To) {
		sql.write(" FROM objects_minute WHERE ", sql.between("minute", q.Window))
	} else {
		// The window cuts an hour on one side at most, so a row's first and last write say exactly whether it reaches in.
		sql.write(" FROM objects_hour WHERE ", sql.between("hour", hours),
			" AND toInt64(hour) * 1000 + last_ms >= ", sql.number(q.Window.From.UnixMilli()),
			" AND toInt64(hour) * 1000 + first_ms < ", sql.number(q.Window.To.UnixMilli()))
	}
	sql.write(sql.conditions(q.Filter), groupBy(groups), " HAVING count() > 0")
	counts := map[query.Key]int64{}
	err := s.each(ctx, &sql, append(destinations, &count), func() { counts[key] = count })
	return counts, err
}

func grouping(by []query.Dimension, key *query.Key) (columns []string, destinations []any) {
	for d := range query.Dimension(query.NumDimensions) {
		if slices.Contains(by, d) {
			columns, destinations = append(columns, d.String()), append(destinations, &key[d])
		}
	}
	return columns, destinations
}

func groupBy(columns []string) string {
	if len(columns) == 0 {
		return ""
	}
	return " GROUP BY " + strings.Join(columns, ", ")
}
