package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// result is a cursor whose rows can be written as JSON objects.
type result struct {
	cursor
	labels [][]byte // each column's name, in its quotes
}

func (s *Source) run(ctx context.Context, args []string) (*result, error) {
	rows, err := s.database.query(ctx, s.statement.text, args)
	if err != nil {
		return nil, err
	}
	names := rows.columns()
	r := &result{cursor: rows}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			rows.close()
			return nil, fmt.Errorf("the query gives two columns named %q; give one an alias with AS", name)
		}
		r.labels = append(r.labels, event.AppendString(nil, name))
	}
	if len(names) == 0 {
		rows.close()
		return nil, errors.New("the query gives no columns; it must be a SELECT")
	}
	return r, nil
}

func (r *result) appendRow(dst []byte) []byte {
	dst = append(dst, '{')
	for i, label := range r.labels {
		dst = r.appendValue(event.AppendMember(dst, label, nil), i)
	}
	return append(dst, '}')
}

// checkpoint is the hash of a result's first rows.
type checkpoint struct {
	rows int64
	hash uint64
}

// markFormat is a version and the checkpoints at a chunk's start and end. A
// position at the end of a chunk is thus checked in full, and one inside a
// chunk up to that chunk's start.
const markFormat = "1 %d:%x %d:%x"

// reader streams a result. A position's Offset counts rows.
type reader struct {
	source    *Source
	result    *result
	abort     context.CancelFunc // ends the query, from any goroutine
	rows      int64
	hash      xxh3.Hasher
	delivered bool  // a chunk has told the columns
	err       error // once set, every Read returns it
}

// Open runs the query and skips the rows before from, which must be the ones
// that were read before.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	if len(s.statement.parts) > 0 {
		return nil, fmt.Errorf("%s: the query has a placeholder for a key; set on_demand, or take it out", s.name)
	}
	// The query outlives this call, and ends with the context of whichever call
	// is waiting for it.
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abort)()
	result, err := s.run(life, nil)
	if err != nil {
		abort()
		return nil, s.explain(ctx, err)
	}
	r := &reader{source: s, result: result, abort: abort}
	if err := r.skip(from); err != nil {
		r.Close()
		return nil, s.explain(ctx, err)
	}
	return r, nil
}

var errOtherRows = errors.New("cannot resume, because the query no longer starts with the rows that were read before; " +
	"give it an ORDER BY on unique columns that puts new rows last, and start again with empty state")

func (r *reader) skip(from source.Position) error {
	var start, end checkpoint
	if from.Mark != "" {
		if _, err := fmt.Sscanf(from.Mark, markFormat, &start.rows, &start.hash, &end.rows, &end.hash); err != nil {
			return errors.New("the saved position is of another kind of source, or from a newer version of Garnish")
		}
	}
	var row []byte
	for r.rows < from.Offset {
		if err := r.result.next(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut connection
			return errOtherRows
		} else if err != nil {
			return err
		}
		row = r.count(r.result.appendRow(row[:0]))
		if r.rows == start.rows && r.checkpoint() != start || r.rows == end.rows && r.checkpoint() != end {
			return errOtherRows
		}
	}
	return nil
}

func (r *reader) count(row []byte) []byte {
	r.rows++
	_, _ = r.hash.Write(row) // a hash takes all it is given
	return row
}

func (r *reader) checkpoint() checkpoint { return checkpoint{r.rows, r.hash.Sum64()} }

func (r *reader) Read(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	defer context.AfterFunc(ctx, r.abort)()
	start := r.checkpoint()
	for size := 0; r.err == nil && size < max(c.Size, 1); {
		if err := r.result.next(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut connection
			r.err = io.EOF
		} else if err != nil {
			r.err = r.source.explain(ctx, err)
		} else {
			row := r.count(c.Arena.Keep(r.result.appendRow(c.Arena.Tail())))
			c.Records = append(c.Records, source.Record{JSON: row, Raw: row, Line: r.rows, EndLine: r.rows, End: r.rows})
			size += len(row)
		}
	}
	if len(c.Records) == 0 && (r.delivered || !errors.Is(r.err, io.EOF)) {
		return r.err
	}
	r.delivered = true
	c.Columns = r.result.columns()
	c.Start = source.Position{
		Origin: r.source.name, Offset: start.rows, Line: start.rows,
		Mark: fmt.Sprintf(markFormat, start.rows, start.hash, r.rows, r.hash.Sum64()),
	}
	return nil
}

func (r *reader) Close() error {
	if !errors.Is(r.err, io.EOF) {
		r.abort() // or the driver would read the rest of the result first
	}
	r.result.close()
	r.abort()
	return nil
}
