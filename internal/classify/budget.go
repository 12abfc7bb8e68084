package classify

import (
	"slices"
	"time"
)

// Evictions counts what was dropped early to stay within the budget.
type Evictions struct {
	Bodies   int64 // changes may be unexamined
	Writes   int64 // their late neighbours may be unknown
	Objects  int64 // their next writes may be unknown
	EventIDs int64 // a second delivery of them would be counted
}

// Add adds other to e.
func (e *Evictions) Add(other Evictions) {
	*e = Evictions{e.Bodies + other.Bodies, e.Writes + other.Writes, e.Objects + other.Objects, e.EventIDs + other.EventIDs}
}

// Usage returns the estimated size of history, and what has been evicted since the last call.
func (c *Classifier) Usage() (bytes int64, evicted Evictions) {
	evicted, c.evicted = c.evicted, Evictions{}
	return c.bytes + c.seen.bytes, evicted
}

// stayWithinBudget gives up history in order of least harm.
func (c *Classifier) stayWithinBudget() {
	// A small budget must not cost exactness: this is room for a million event IDs.
	const leastForIDs = 16 << 20
	// A long file passes many objects that it never returns to, and should not fill the budget with them.
	for h := c.firstWithBody; c.opts.Final != nil && c.bytes > c.opts.Budget/8 && h != nil && c.isStale(h); h = c.firstWithBody {
		c.shedBodies(h)
		c.firstWithBody = h.busier
	}
	if share := max(c.opts.Budget/2, leastForIDs); c.seen.bytes > share && c.bytes+c.seen.bytes > c.opts.Budget {
		c.evicted.EventIDs += c.seen.shrinkTo(share * 9 / 10)
	}
	for c.bytes > c.opts.Budget-min(c.seen.bytes, c.opts.Budget/2) {
		switch idlest := c.idlest; {
		case idlest != nil && c.isStale(idlest):
			c.evicted.Objects++
			c.forget(idlest)
		// Writes that only wait for stragglers must not crowd out every body.
		case c.waiting.len() > 0 && c.waiting.at(0).arrived.Add(c.opts.Horizon/5) < c.now,
			int64(c.waiting.len())*(entryBytes+versionBytes) > c.opts.Budget/4:
			c.evicted.Writes++
			c.settleOldest()
		case c.shed < c.waiting.len():
			c.shedSupersededBody(c.waiting.at(c.shed))
			c.shed++
		case c.firstWithBody != nil:
			c.shedBodies(c.firstWithBody)
			c.firstWithBody = c.firstWithBody.busier
		case idlest != nil && idlest.waiting == 0:
			c.evicted.Objects++
			c.forget(idlest)
		case c.waiting.len() > 0:
			c.evicted.Writes++
			c.settleOldest()
		default:
			return
		}
	}
}

func (c *Classifier) isStale(h *history) bool {
	return h.waiting == 0 && h.touched.Add(2*time.Hour) < c.now
}

// shedSupersededBody drops the bodies that only a late neighbour of e would need.
func (c *Classifier) shedSupersededBody(e *entry) {
	h := e.history
	if e.blind {
		if at, found := slices.BinarySearchFunc(h.writes, e, finishOrder); found && at > 1 {
			c.shedBuffer(&h.writes[at-2].request)
		}
		return
	}
	c.shedBuffer(&e.request)
	if at, found := slices.BinarySearchFunc(h.versions, e.returned, byNumber); found && at > 0 && !h.versions[at].scale {
		c.shedBuffer(&h.versions[at-1].body)
	}
}

// shedBodies drops the bodies that an object's next write would be compared with.
func (c *Classifier) shedBodies(h *history) {
	for _, v := range h.versions[max(len(h.versions)-2, 0):] {
		c.shedBuffer(&v.body)
	}
	for _, e := range h.writes[max(len(h.writes)-2, 0):] {
		c.shedBuffer(&e.request)
	}
}

func (c *Classifier) shedBuffer(buffer *[]byte) {
	if c.dropBuffer(buffer) {
		c.evicted.Bodies++
	}
}
