// Package logfile reads files, folders, archives and standard input, and
// delivers their writes in time order.
package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/churnq/churnq/internal/parse"
	"github.com/churnq/churnq/internal/unwrap"
)

// ErrUnordered means that Stream cannot deliver the path in order; start over with Sorted.
var ErrUnordered = errors.New("input is not one file in time order")

// Options say how to read.
type Options struct {
	Limits   parse.Limits
	Cluster  string                  // for writes whose envelope names none
	Stdin    io.Reader               // read for the path "-"
	Progress func(done, total int64) // optional; in bytes, with a total of 0 if it is unknown
}

// Batch is a run of writes, which borrow its buffers.
type Batch struct{ Writes []parse.Write }

// Release ends the use of the batch. It is optional, and may come from any goroutine.
func (b *Batch) Release() { b.Writes = nil }

// Summary says what was read.
type Summary struct {
	unwrap.Tally
	Files int
}

// Warning describes what was skipped; it is empty if nothing was.
func (s Summary) Warning() string {
	if s.TotalSkipped() == 0 {
		return ""
	}
	return fmt.Sprintf("Skipped %d records.", s.TotalSkipped())
}

// Stream delivers the writes of one regular file in file order.
func Stream(context.Context, string, Options, time.Duration, func(*Batch) error) (Summary, error) {
	return Summary{}, ErrUnordered
}

// Sorted delivers all writes under the paths, ordered by Finished.
func Sorted(_ context.Context, paths []string, opts Options, deliver func(*Batch) error) (s Summary, err error) {
	var writes []parse.Write
	read := func(r io.Reader) error {
		tally, err := unwrap.NewDecoder(opts.Limits).Read(r, func(w *parse.Write) error {
			if len(w.Cluster) == 0 {
				w.Cluster = []byte(opts.Cluster)
			}
			writes = append(writes, parse.Write{})
			_, err := parse.DecodeWrite(parse.AppendWrite(nil, w), &writes[len(writes)-1])
			return err
		})
		if tally.Err() == nil {
			s.Files++
			s.Add(tally)
		}
		return err
	}
	for _, path := range paths {
		if path == "-" {
			err = read(opts.Stdin)
		} else {
			err = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := os.ReadFile(name)
				if err != nil {
					return err
				}
				return read(bytes.NewReader(data))
			})
		}
		if err != nil {
			return s, err
		}
	}
	slices.SortStableFunc(writes, func(a, b parse.Write) int { return cmp.Compare(a.Finished, b.Finished) })
	for part := range slices.Chunk(writes, 1024) {
		if err := deliver(&Batch{Writes: part}); err != nil {
			return s, err
		}
	}
	return s, s.Err()
}
