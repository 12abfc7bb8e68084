package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/churnq/churnq/internal/classify"
	"github.com/churnq/churnq/internal/logfile"
	"github.com/churnq/churnq/internal/parse"
	"github.com/churnq/churnq/internal/query"
	"github.com/churnq/churnq/internal/rollup"
	"github.com/churnq/churnq/internal/store"
)

// Imported says what became of the writes in some files.
type Imported struct {
	logfile.Summary
	Stored      int64
	OnlyHourly  int64 // of those stored, the ones older than the retention of minutes
	Known       int64 // counted by an earlier import
	Duplicates  int64 // in the files more than once
	TooOld      int64
	InFuture    int64
	First, Last time.Time // of those stored or known
}

// importBatch is how many writes go in one insert. A rerun after a crash must
// cut the same batches, so nothing but the input may decide where they end.
const importBatch = 50_000

// Import stores the writes in files with their final verdicts, leaving out any that an earlier import stored.
func Import(ctx context.Context, s *store.Store, paths []string, files logfile.Options, opts classify.Options) (Imported, error) {
	im := importer{store: s, accepted: acceptedBy(s), minutesFrom: parse.TimeOf(time.Now()).Add(-s.Retention().Minutes)}
	opts.Final = func(c *classify.Count) { im.count(ctx, c) }
	classifier := classify.New(opts)
	var err error
	im.Summary, err = logfile.Sorted(ctx, paths, files, func(batch *logfile.Batch) error {
		defer batch.Release()
		for i := 0; i < len(batch.Writes) && im.err == nil; i++ {
			im.add(ctx, classifier, &batch.Writes[i])
		}
		return im.err
	})
	if err != nil {
		return im.Imported, err
	}
	classifier.Close()
	im.flush(ctx)
	return im.Imported, im.err
}

type importer struct {
	Imported
	store       *store.Store
	accepted    timeRange
	minutesFrom parse.Time
	known       map[uint64]bool // the IDs imported before, from the latest write's minute to knownTo
	knownTo     parse.Time
	rows        rollup.Rollup
	events      []store.Event
	err         error
}

func (im *importer) add(ctx context.Context, classifier *classify.Classifier, w *parse.Write) {
	switch im.accepted.excludes(w) {
	case tooOld:
		im.TooOld++
		return
	case inFuture:
		im.InFuture++
		return
	}
	if w.Finished >= im.knownTo {
		from := w.Finished.Truncate(time.Minute)
		im.knownTo = from.Add(10 * time.Minute)
		if im.known, im.err = im.store.Imported(ctx, query.Window{From: from.UTC(), To: im.knownTo.UTC()}); im.err != nil {
			return
		}
	}
	if im.Last = w.Finished.UTC(); im.First.IsZero() {
		im.First = im.Last
	}
	switch known := im.known[w.EventID(w.ObjectID())]; {
	case known && classifier.Recall(w, w.Finished):
		im.Known++
	case known || !classifier.Add(w, w.Finished):
		im.Duplicates++
	}
}

func (im *importer) count(ctx context.Context, c *classify.Count) {
	im.rows.Add(c, 1)
	im.events = append(im.events, store.Event{ID: c.EventID, Finished: c.Finished})
	if c.Finished < im.minutesFrom {
		im.OnlyHourly++
	}
	if len(im.events) == importBatch {
		im.flush(ctx)
	}
}

// flush marks events only after their rows are stored. If it is cut short
// between the two, the rerun sends the same batch, under the same token.
func (im *importer) flush(ctx context.Context) {
	if im.err != nil || len(im.events) == 0 {
		return
	}
	var sum uint64
	for _, e := range im.events {
		sum += e.ID
	}
	token := fmt.Sprintf("import/%d-%016x", len(im.events), sum)
	if im.err = im.store.Insert(ctx, token, im.rows.Rows); im.err == nil {
		im.err = im.store.MarkImported(ctx, token, im.events)
	}
	im.Stored += int64(len(im.events))
	im.rows, im.events = rollup.Rollup{}, im.events[:0]
}
