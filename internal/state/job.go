package state

import (
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/state/segment"
)

// A job writes one segment in the background. It touches nothing of its store's but what
// never changes. The segment counts only once the store has put it in a manifest.
type job struct {
	number uint64
	cancel context.CancelFunc
	done   chan struct{}
	// These are set by then.
	segment *segment.Segment
	err     error
}

// A source gives add the records of a segment, in order.
type source func(add func(key, value []byte) error) error

// startJob takes how many records there are at most.
func (r *region) startJob(pool chan struct{}, count int64, records source) *job {
	s := r.store
	s.lastSegment++
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{number: s.lastSegment, cancel: cancel, done: make(chan struct{})}
	path, err := s.newSegmentPath(j.number)
	if err != nil {
		j.err = err
		close(j.done)
		return j
	}
	filterBytes := s.memory.summaryBytes / 2
	newWriter := func(out io.Writer) *segment.Writer { return segment.NewWriter(out, r.hashes, count, filterBytes) }
	s.db.start(func() {
		defer close(j.done)
		select {
		case pool <- struct{}{}:
			j.segment, j.err = s.db.writeSegment(path, newWriter, until(ctx, records))
			<-pool
		case <-ctx.Done():
			j.err = ctx.Err()
		}
	})
	return j
}

func until(ctx context.Context, records source) source {
	return func(add func(key, value []byte) error) error {
		return records(func(key, value []byte) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return add(key, value)
		})
	}
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// abandon ends a job whose segment is not wanted.
func (s *Store) abandon(j *job) {
	j.cancel()
	<-j.done
	if j.err == nil {
		_ = s.db.removeSegment(j.segment) // or the next run does
	}
}

// writeSegment leaves no file if it fails.
func (db *DB) writeSegment(path string, newWriter func(io.Writer) *segment.Writer, records source) (*segment.Segment, error) {
	file, err := db.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	w := newWriter(file)
	err = records(w.Add)
	if err == nil {
		err = w.Finish()
	}
	if err == nil && !db.scratch && !db.readOnly {
		err = file.SyncData()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		_ = db.fs.Remove(path) // or the next run does
		return nil, err
	}
	return segment.Open(db.fs, path)
}

func (db *DB) removeSegment(seg *segment.Segment) error {
	return errors.Join(seg.Close(), db.fs.Remove(seg.Path))
}
