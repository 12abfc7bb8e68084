package classify

import (
	"time"

	"github.com/churnq/churnq/internal/parse"
)

// seen remembers event IDs, to recognise a second delivery. They are filed by
// the event's own minute, which a copy shares, and forgotten a minute at a time.
type seen struct {
	minutes map[parse.Time]*seenMinute
	bytes   int64
}

type seenMinute struct {
	ids     map[uint64]struct{}
	touched parse.Time
}

const (
	bytesPerID     = 24
	bytesPerMinute = 256
)

// add reports whether the ID is new.
func (s *seen) add(id uint64, finished, now parse.Time) bool {
	at := finished.Truncate(time.Minute)
	minute := s.minutes[at]
	if minute == nil {
		minute = &seenMinute{ids: map[uint64]struct{}{}}
		s.minutes[at] = minute
		s.bytes += bytesPerMinute
	}
	minute.touched = now
	known := len(minute.ids)
	if minute.ids[id] = struct{}{}; len(minute.ids) == known {
		return false
	}
	s.bytes += bytesPerID
	return true
}

// forgetBefore drops the minutes for which nothing has arrived since the time, and returns how many IDs they held.
func (s *seen) forgetBefore(t parse.Time) (ids int64) {
	for at, minute := range s.minutes {
		if minute.touched < t {
			ids += int64(len(minute.ids))
			s.bytes -= bytesPerMinute + bytesPerID*int64(len(minute.ids))
			delete(s.minutes, at)
		}
	}
	return ids
}
