package connector

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"
)

// FromSeq returns a finite source of the values that an iterator yields, each encoded
// as encoding/json does. It can be an input, a table or a history.
//
// The iterator is started afresh for each run, and for each reload of a table. A run that
// resumes skips as many values as it had committed, so an input's must be the same each
// time. A stop waits for the iterator: use [FromChannel] for values that are yet to come.
func FromSeq[T any](values iter.Seq[T]) Source { return seqSource[T](values) }

type seqSource[T any] iter.Seq[T]

func (s seqSource[T]) Open(_ context.Context, _ string, after []byte) (Reader, error) {
	r := &seqReader[T]{}
	if after != nil {
		skip, err := strconv.ParseInt(string(after), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the saved position is not an iterator's: %w", err)
		}
		r.skip = skip
	}
	r.next, r.stop = iter.Pull(iter.Seq[T](s))
	return r, nil
}

// seqReader's positions count values.
type seqReader[T any] struct {
	next  func() (T, bool)
	stop  func()
	count int64 // of the values that next has given
	skip  int64
}

func (r *seqReader[T]) Read(context.Context) ([]Record, error) {
	var records []Record
	for range maxValuesPerRead {
		value, ok := r.next()
		if !ok && r.count < r.skip {
			return nil, fmt.Errorf("cannot resume after value %d, as the iterator now ends after %d; start again with empty state", r.skip, r.count)
		}
		if !ok {
			return records, io.EOF
		}
		r.count++
		if r.count > r.skip {
			text, err := encode(value)
			records = append(records, Record{JSON: text, Position: strconv.AppendInt(nil, r.count, 10), Err: err})
		}
	}
	return records, nil
}

func (r *seqReader[T]) Close() error {
	r.stop()
	return nil
}
