// Package check is the CI gate: it passes, fails or declines to judge each controller's waste.
package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/churnq/churnq/internal/explain"
	"github.com/churnq/churnq/internal/naming"
	"github.com/churnq/churnq/internal/query"
	"github.com/churnq/churnq/internal/verdict"
)

// Options set the bar.
type Options struct {
	MaxWasted  float64 // per object per minute
	MaxUnknown float64 // share of a controller's writes
	Expected   explain.Expected
}

// DefaultOptions tolerate the odd conflict, but not a write for nothing every minute.
func DefaultOptions() Options { return Options{MaxWasted: 0.5, MaxUnknown: 0.25} }

// Status is the gate's answer.
type Status string

// The statuses.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Inconclusive Status = "inconclusive"
)

// Result is the gate's answer with its grounds.
type Result struct {
	Status      Status            `json:"status"`
	Reason      string            `json:"reason"`
	Window      query.Stated      `json:"window"`
	MaxWasted   float64           `json:"max_wasted"`
	Controllers []Controller      `json:"controllers"`
	Findings    []explain.Finding `json:"findings"`
}

// Controller is the answer for one controller.
type Controller struct {
	Controller string  `json:"controller"`
	ID         string  `json:"controller_id"`
	Status     Status  `json:"status"`
	Objects    int64   `json:"objects"`
	Total      int64   `json:"total"`
	Wasted     int64   `json:"wasted"`
	Rate       float64 `json:"wasted_per_object_minute"`
	// Unjudged writes are unknown, or real with nothing to show whether they were cosmetic.
	Unjudged int64 `json:"unjudged"`

	objectMinutes float64
}

// Judge gates the writes in a scope, which starts after the settling time.
// Seen says whether the filter matched any write at all, settling included:
// without one, silence would only show that the controller never ran.
func Judge(ctx context.Context, scope query.Scope, seen bool, opts Options) (Result, error) {
	result := Result{Status: Inconclusive, Window: scope.Stated(), MaxWasted: opts.MaxWasted, Controllers: []Controller{}, Findings: []explain.Finding{}}
	switch {
	case !seen:
		result.Reason = "no write matches the window and filters, so there is nothing to judge; check them with `churnq top`"
		return result, nil
	case len(scope.Spans) == 0:
		result.Reason = "the data ends before the settling time does; record for longer, or shorten --after"
		return result, nil
	}
	controllers, err := measure(ctx, scope, opts.Expected)
	if err != nil {
		return result, err
	}
	byStatus := map[Status][]string{}
	for _, c := range controllers {
		c.judge(opts)
		result.Controllers = append(result.Controllers, *c)
		byStatus[c.Status] = append(byStatus[c.Status], c.ID)
	}
	slices.SortFunc(result.Controllers, func(a, b Controller) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.ID, b.ID)) })

	switch limit := fmt.Sprintf("%g wasted writes per object per minute", opts.MaxWasted); {
	case len(byStatus[Fail]) > 0:
		result.Status, result.Reason = Fail, fmt.Sprintf("%d of %d controllers exceed %s", len(byStatus[Fail]), len(controllers), limit)
		scope.Filter = scope.Filter.And(query.Is(query.Controller, byStatus[Fail]...))
		findings, err := explain.Findings(ctx, scope, opts.Expected)
		result.Findings = append(result.Findings, findings...)
		return result, err
	case len(byStatus[Inconclusive]) > 0:
		result.Reason = fmt.Sprintf("too much is unknown to judge %d of %d controllers; `churnq doctor` says why", len(byStatus[Inconclusive]), len(controllers))
	default:
		result.Status, result.Reason = Pass, "no controller exceeds "+limit
	}
	return result, nil
}

func measure(ctx context.Context, scope query.Scope, expected explain.Expected) ([]*Controller, error) {
	scope.Filter = scope.Filter.ForRanking()
	rows, err := scope.Rows(ctx, scope.Query(expected.Dimensions()...))
	if err != nil {
		return nil, err
	}
	objects, err := scope.Objects(ctx, scope.Query(query.Cluster, query.Controller))
	if err != nil {
		return nil, err
	}
	controllers := map[string]*Controller{}
	for _, row := range rows {
		id := row.Key[query.Controller]
		if controllers[id] == nil {
			controllers[id] = &Controller{ID: id}
		}
		c := controllers[id]
		c.Total += row.Total
		// A lease renewal is healthy whether or not its body was logged.
		if expected.Includes(&row.Key) || row.Key[query.Resource] == "leases.coordination.k8s.io" && row.Wasted() == 0 {
			continue
		}
		c.Wasted += row.Wasted()
		if row.Unknown > 0 || row.Key[query.Change] == verdict.Unexamined.String() {
			c.Unjudged += row.Total
		}
	}
	labels := naming.Labels(slices.Collect(maps.Keys(controllers)))
	for key, n := range objects {
		if c := controllers[key[query.Controller]]; c != nil {
			c.Controller, c.Objects = labels[c.ID], c.Objects+n
			c.objectMinutes += float64(n) * scope.Minutes(key[query.Cluster])
		}
	}
	return slices.Collect(maps.Values(controllers)), nil
}

func (c *Controller) judge(opts Options) {
	c.Rate = float64(c.Wasted) / max(c.objectMinutes, 1e-9)
	unjudged := float64(c.Unjudged) / float64(c.Total)
	couldFail := float64(c.Wasted+c.Unjudged) > opts.MaxWasted*c.objectMinutes
	// Each object's first write lacks a baseline, which alone is no reason to doubt the rest.
	mostlyBlind := unjudged > 0.5 && c.Unjudged > c.Objects
	switch {
	case c.Rate > opts.MaxWasted:
		c.Status = Fail
	case unjudged > opts.MaxUnknown && (couldFail || mostlyBlind):
		c.Status = Inconclusive
	default:
		c.Status = Pass
	}
}

// Settled returns a stored scope without its settling time, which runs from the
// first matching write and is rounded up to a whole minute.
func Settled(ctx context.Context, scope query.Scope, after time.Duration) (settled query.Scope, seen bool, err error) {
	q := scope.Query()
	q.Detail = true
	all, err := scope.Rows(ctx, q)
	if err != nil || len(all) == 0 || after == 0 {
		return scope, len(all) > 0, err
	}
	window := query.Window{From: all[0].First.Add(after + time.Minute - 1).Truncate(time.Minute), To: scope.Window.To}
	settled, err = query.NewScope(ctx, scope.Source, window, scope.Filter)
	return settled, true, err
}
