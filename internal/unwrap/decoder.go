// Package unwrap finds the audit events in a stream or message, whatever
// framing, compression and envelopes surround them, and emits their writes.
package unwrap

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/churnq/churnq/internal/jsonscan"
	"github.com/churnq/churnq/internal/parse"
)

// ErrTooLarge reports an input that expands to more than Decoder.MaxBytes.
var ErrTooLarge = errors.New("input too large after decompression")

// Decoder reads one input after another, reusing its buffers. It is not safe for concurrent use.
type Decoder struct {
	// MaxBytes caps one input after all decompression; 0 means no cap.
	MaxBytes int64

	limits parse.Limits
	write  parse.Write
}

// NewDecoder returns a decoder that skips events beyond the limits.
func NewDecoder(limits parse.Limits) *Decoder { return &Decoder{limits: limits} }

// Read emits the writes in r. Emit borrows each write until it returns.
// Damage is no error: it is counted in the tally.
func (d *Decoder) Read(r io.Reader, emit func(*parse.Write) error) (Tally, error) {
	if d.MaxBytes > 0 {
		r = io.LimitReader(r, d.MaxBytes+1)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return Tally{}, fmt.Errorf("read audit events: %w", err)
	}
	return d.Message(data, emit)
}

// Message is Read for an input that is already in memory.
func (d *Decoder) Message(data []byte, emit func(*parse.Write) error) (t Tally, err error) {
	if d.MaxBytes > 0 && int64(len(data)) > d.MaxBytes {
		return t, ErrTooLarge
	}
	if z, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		return d.Read(z, emit)
	}
	for line := range bytes.Lines(data) {
		items := jsonscan.Get(line, "items")
		if items == nil {
			err = d.event(line, &t, emit)
		} else {
			t.seen |= emptyExport
		}
		for c := jsonscan.Items(items); err == nil && c.Next(); {
			err = d.event(c.Value(), &t, emit)
		}
		if err != nil {
			return t, fmt.Errorf("emit write: %w", err)
		}
	}
	return t, nil
}

func (d *Decoder) event(data []byte, t *Tally, emit func(*parse.Write) error) error {
	_, isWrite, err := parse.Event(data, d.limits, &d.write)
	switch {
	case len(data) > d.limits.EventBytes:
		t.Skipped[TooLarge]++
	case errors.Is(err, parse.ErrNotEvent):
		t.Skipped[NotEvent]++
	case err != nil:
		t.Skipped[Malformed]++
	case isWrite:
		t.Events++
		t.Writes++
		return emit(&d.write)
	default:
		t.Events++
	}
	return nil
}
