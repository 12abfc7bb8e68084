package classify

import (
	"cmp"
	"slices"
	"time"

	"github.com/churnq/churnq/internal/parse"
	"github.com/churnq/churnq/internal/verdict"
)

const (
	// clockSkew is how far the clocks of two apiservers are assumed to differ at most.
	clockSkew = 250 * time.Millisecond
	// longestRequest is the apiserver's default timeout.
	longestRequest = time.Minute
)

// version is one resourceVersion of an object, and the writes that may have made it.
type version struct {
	number     parse.Version
	uid        uint64
	generation uint64
	// contenders returned this version and did not start clearly after it was
	// first seen. They are in order of finishing; at most one of them made it.
	contenders []*entry
	// The first of them to finish started at firstAsked and finished at firstSeen.
	firstAsked, firstSeen parse.Time
	arrived    parse.Time

	body  []byte
	shape uint64
	scale bool // body is a Scale, not the object

	comparison
	settled bool // it only serves as the baseline for the next
}

func byNumber(v *version, number parse.Version) int { return cmp.Compare(v.number, number) }

// join enters a write under the version it returned.
func (c *Classifier) join(e *entry, w *parse.Write) {
	h := e.history
	e.makes = e.evident && e.Verdict.Outcome == verdict.Real && w.Verb != parse.Delete
	c.dropOtherLife(e)

	at, found := len(h.versions), false
	if at > 0 && h.versions[at-1].number >= e.returned {
		at, found = slices.BinarySearchFunc(h.versions, e.returned, byNumber)
	}
	switch {
	case found && e.Started > h.versions[at].firstSeen.Add(clockSkew) && !e.makes:
		c.bystand(e)
		if v := h.versions[at]; v.lacks(w, at == len(h.versions)-1) {
			c.keepBody(v, w)
			c.judgeVersion(h, at)
			c.judgeFrom(h, at+1)
		}
		return
	case at < len(h.versions) && h.versions[at].settled:
		if !e.evident {
			c.decide(e, unknown(verdict.Late))
		}
		return
	case !found:
		h.versions = slices.Insert(h.versions, at, c.newVersion(w))
	}

	v := h.versions[at]
	if v.lacks(w, at == len(h.versions)-1) || e.makes && !isScale(w) {
		c.keepBody(v, w)
	}
	c.keepRequest(e, w)
	c.contend(v, e)
	c.judgeVersion(h, at)
	c.judgeFrom(h, at+1)
	c.dropSpentBody(h, at-1)
	c.dropSpentBody(h, at)
}

// lacks reports whether w shows more of the object than any response for v so
// far, or restores the latest version's body after it was shed for memory.
func (v *version) lacks(w *parse.Write, latest bool) bool {
	return w.Response != nil && (v.shape == 0 || v.scale && !isScale(w) || latest && v.body == nil)
}

func isScale(w *parse.Write) bool { return string(w.Subresource) == "scale" }

// dropOtherLife forgets versions that are higher than e's and yet long in the
// past. Numbers start over when etcd is restored or a cluster is rebuilt.
func (c *Classifier) dropOtherLife(e *entry) {
	h := e.history
	for n := len(h.versions); n > 0; n-- {
		last := h.versions[n-1]
		if last.number <= e.returned || last.firstSeen.Add(2*longestRequest) > e.Started || !c.pastHorizon(last.arrived) {
			return
		}
		c.releaseVersion(last)
		h.versions = slices.Delete(h.versions, n-1, n)
	}
}

// contend adds e to v's contenders, and dismisses those that e shows to have come too late.
func (c *Classifier) contend(v *version, e *entry) {
	at, _ := slices.BinarySearchFunc(v.contenders, e, finishOrder)
	v.contenders = slices.Insert(v.contenders, at, e.hold())
	v.firstAsked, v.firstSeen, v.arrived = v.contenders[0].Started, v.contenders[0].Finished, c.now
	v.contenders = slices.DeleteFunc(v.contenders, func(other *entry) bool {
		late := other.Started > v.firstSeen.Add(clockSkew) && !other.makes
		if late {
			c.bystand(other)
			c.release(other)
		}
		return late
	})
}

// bystand decides a write that returned a version which it certainly did not make.
func (c *Classifier) bystand(e *entry) {
	if !e.evident {
		c.decide(e, noop(verdict.Proven))
	}
	c.dropRequest(e)
}

// judgeFrom judges the version at a position, and those that look back through it to a whole object.
func (c *Classifier) judgeFrom(h *history, at int) {
	for ; at < len(h.versions); at++ {
		c.judgeVersion(h, at)
		if !h.versions[at].scale {
			return
		}
	}
}

// rejudgeAround judges again the versions that a write without a response may have come before.
func (c *Classifier) rejudgeAround(e *entry) {
	h := e.history
	for at := len(h.versions) - 1; at > 0 && h.versions[at].firstSeen.Add(longestRequest) > e.Started; at-- {
		if h.versions[at-1].firstAsked < e.Finished && h.versions[at].firstSeen > e.Started {
			c.judgeVersion(h, at)
		}
	}
}

// judgeVersion decides which contender made a version, and what it changed.
func (c *Classifier) judgeVersion(h *history, at int) {
	v := h.versions[at]
	if v.settled {
		return
	}
	var previous *version
	if at > 0 && sameIncarnation(h.versions[at-1].uid, v.uid) {
		previous = h.versions[at-1]
	}
	c.compare(h, at, previous)
	maker, evidence, doubt := h.makerOf(v, previous)

	for _, e := range v.contenders {
		switch first := v.contenders[0]; {
		case e == maker || e.evident:
		case maker != nil && (maker.makes || maker.precedes(e)):
			c.decide(e, noop(verdict.Proven))
		case maker != nil, first.precedes(e):
			c.decide(e, noop(verdict.Inferred))
		default:
			c.decide(e, unknown(doubt))
		}
	}

	examined := maker != nil && maker.modifies && v.comparedWith != 0 && h.follows(maker, previous, v)
	switch {
	case examined:
		c.decide(maker, v.describe(evidence))
		c.revise(h, v, maker)
		return
	case maker != nil && maker.modifies:
		c.decide(maker, stored(evidence, verdict.Unexamined))
	}
	c.revise(h, v, nil)
}

func sameIncarnation(a, b uint64) bool { return a == b || a == 0 || b == 0 }

// makerOf picks the contender that made v, or says why none can be picked.
func (h *history) makerOf(v, previous *version) (maker *entry, evidence verdict.Evidence, doubt verdict.Doubt) {
	for _, e := range v.contenders {
		if e.makes {
			return e, verdict.Proven, 0
		}
	}
	if previous == nil {
		return nil, 0, verdict.NoBaseline
	}
	for _, e := range v.contenders {
		switch {
		case e.sent == v.number || e.asked == askedNothing:
		case maker == nil:
			maker = e
		case !maker.precedes(e) && maker.Request.Value().Controller != e.Request.Value().Controller:
			// Among one controller's own requests the choice changes no count.
			return nil, 0, verdict.Race
		}
	}
	if maker == nil {
		return nil, 0, verdict.UnloggedWriter
	}
	for other := range h.blindBetween(previous, v) {
		// A write to status cannot have made a change to the spec, nor the reverse.
		if maker.asked != askedForIt || (other.subresource() == "status") == (maker.subresource() == "status") {
			return nil, 0, verdict.Race
		}
	}
	return maker, verdict.Inferred, 0
}

// follows reports whether maker turned previous into v with no known write between.
func (h *history) follows(maker *entry, previous, v *version) bool {
	if maker.sent != 0 {
		return maker.sent == previous.number
	}
	for range h.blindBetween(previous, v) {
		return false
	}
	return true
}

// blindBetween yields the writes without a response that may have changed the object between two versions.
func (h *history) blindBetween(previous, v *version) func(yield func(*entry) bool) {
	return func(yield func(*entry) bool) {
		if h.blind == 0 {
			return
		}
		at, _ := slices.BinarySearchFunc(h.writes, previous.firstAsked+1, func(e *entry, t parse.Time) int {
			return cmp.Compare(e.Finished, t)
		})
		for _, e := range h.writes[at:] {
			if e.Finished > v.firstSeen.Add(longestRequest) {
				return
			}
			if e.blind && e.Started < v.firstSeen && e.flags&parse.EmptyPatch == 0 && !yield(e) {
				return
			}
		}
	}
}
