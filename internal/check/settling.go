package check

import (
	"time"

	"github.com/churnq/churnq/internal/classify"
	"github.com/churnq/churnq/internal/parse"
	"github.com/churnq/churnq/internal/query"
	"github.com/churnq/churnq/internal/rollup"
)

// Settling rolls up writes from files, leaving out the settling time to the
// microsecond: a test run may be over within a minute.
type Settling struct {
	Filter query.Filter
	// From and To, where set, bound the writes that count at all.
	From, To time.Time
	// After is the settling time, from the first matching write.
	After time.Duration

	settledAt parse.Time
	rollup    rollup.Rollup
}

// Final takes the writes in time order.
func (s *Settling) Final(c *classify.Count) {
	if at := c.Finished.UTC(); at.Before(s.From) || !s.To.IsZero() && !at.Before(s.To) {
		return
	}
	if s.settledAt == 0 {
		if key := rollup.KeyOf(c); s.Filter.Matches(&key) {
			s.settledAt = c.Finished.Add(s.After)
		}
	}
	if s.After == 0 || s.settledAt != 0 && c.Finished >= s.settledAt {
		s.rollup.Add(c, 1)
	}
}

// Rollups returns what is left to judge, and whether any write matched the filter.
func (s *Settling) Rollups() (settled query.Source, seen bool) {
	return rollup.Memory{s.rollup.Rows}, s.settledAt != 0
}
