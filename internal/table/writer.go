package table

import (
	"cmp"
	"errors"

	"example.com/garnish/internal/data/event"
)

// Writer changes a table. Nothing it does is visible before Commit, and then all
// of it is. A table has one writer at a time, which ends with Commit or Abort.
// After any error but a *RowError, Commit fails too.
type Writer struct {
	table   *Table
	target  *generation     // nil if the writer has ended or could not start
	err     error           // why it is nil
	replace *ReplaceOptions // nil for an update
}

// Summary says what a commit did.
type Summary struct {
	Rows     int64  // in the table afterwards
	Changed  int64  // rows that are new or different
	Removed  int64  // rows that were deleted
	Repeats  int64  // rows of a snapshot with the key, and time, of an earlier one
	Repeated []byte // the key of one of them
}

// RowError says that the table cannot take one of the rows given to Put.
type RowError struct {
	Index int // the rows before it were applied
	Err   error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

var (
	errEnded  = errors.New("its writer has already ended")
	errBusy   = errors.New("it already has a writer")
	errClosed = errors.New("it is closed")
)

// Update starts changes on top of the present rows.
func (t *Table) Update() *Writer {
	w := t.newWriter()
	if w.err == nil {
		w.target, w.err = t.writable()
		if w.err != nil {
			t.writer = nil
		}
	}
	return w
}

func (t *Table) newWriter() *Writer {
	switch {
	case t.current == nil:
		return &Writer{table: t, err: errClosed}
	case t.writer != nil:
		return &Writer{table: t, err: errBusy}
	}
	t.writer = &Writer{table: t}
	return t.writer
}

// writable returns the present generation, ready to be added to. What an aborted
// writer left there cannot be taken back while readers may be stepping over it,
// so then the committed rows are first copied to a new one.
func (t *Table) writable() (*generation, error) {
	if t.abandoned() {
		last := t.state.Load()
		g, v, err := t.compact(last.view, nil)
		if err != nil {
			return nil, err
		}
		t.publish(g, v, last.checkpoint, last.loaded)
	}
	t.current.begin()
	return t.current, nil
}

// abandoned reports whether the present generation has writes that were never committed.
func (t *Table) abandoned() bool {
	return t.current.err != nil || t.current.log.size != t.state.Load().view.mark
}

func (w *Writer) failure() error {
	if w.target == nil {
		return w.table.schema.describe(w.err)
	}
	return w.table.schema.describe(w.target.err)
}

// stamped reports whether the rows' own times are to be ignored.
func (w *Writer) stamped() bool { return w.replace != nil && w.replace.Stamp != 0 }

// Expect says that about so many rows are on their way, to this writer or to later
// ones. It only saves time, and may be wrong.
func (w *Writer) Expect(rows int64) {
	if w.target != nil {
		w.target.rowsAhead = rows
	}
}

// Put adds rows, in order. Adding many at once is faster.
func (w *Writer) Put(rows []Row) error {
	var hashes [groupSize]uint64
	g := w.target
	for start := 0; start < len(rows) && w.failure() == nil; start += groupSize {
		group := rows[start:min(start+groupSize, len(rows))]
		for i := range group {
			hashes[i] = g.seed.hash(group[i].Key)
		}
		g.slots.warm(hashes[:len(group)])
		g.arena.Reset()
		for i, row := range group {
			if err := g.schema.check(&row); err != nil {
				return cmp.Or[error](w.failure(), &RowError{Index: start + i, Err: err})
			}
			if row.Deleted {
				row.JSON = nil
			}
			if w.stamped() {
				row.Time = event.MinTime
			}
			g.put(&row, hashes[i])
			if g.schema.expire > 0 && !row.Deleted {
				g.expiry.add(row.Key, g.schema.deadlineOf(row.Origin))
			}
		}
	}
	return w.failure()
}

// SetLagging says whether rows may still come that are older than those so far,
// as from a partition that is behind. Until it is unset, no delete is forgotten.
func (w *Writer) SetLagging(lagging bool) {
	if w.target != nil {
		w.target.Lagging = lagging
	}
}

// Latest returns a key's latest version, committed or not. Its Key is nil if there
// is none, and its JSON if it is a delete. In a replacement it sees the new rows only.
func (w *Writer) Latest(key []byte, arena *event.Arena) (Row, error) {
	if err := w.failure(); err != nil {
		return Row{}, err
	}
	r := reader{view: w.target.view, arena: arena}
	latest := r.latest(r.find(key, 0))
	row := r.row(&latest)
	if row.Deleted {
		row.JSON = nil
	}
	return row, r.schema.describe(r.err)
}

// Withdraw takes a key's version of a time out of its history, as if it had never
// been put. Latest may go on returning it until the commit.
func (w *Writer) Withdraw(key []byte, at event.Time) error { return w.withdraw(key, at, withdrawOne) }

// WithdrawAfter is Withdraw for all of a key's versions that are later than a time.
func (w *Writer) WithdrawAfter(key []byte, at event.Time) error {
	return w.withdraw(key, at.Add(1), withdrawRest)
}

func (w *Writer) withdraw(key []byte, at, reach event.Time) error {
	if w.failure() == nil {
		w.target.withdraw(key, max(at, event.MinTime), reach)
	}
	return w.failure()
}

// Truncate puts a delete for every key. In a versioned table those are versions at
// the given time, and later ones stand.
func (w *Writer) Truncate(at event.Time, origin Origin) error {
	if err := w.failure(); err != nil {
		return err
	}
	if w.stamped() {
		at = event.MinTime
	}
	g, r := w.target, w.target.snapshot().reader()
	repeats, repeated := g.summary.Repeats, g.summary.Repeated
	for head := range r.heads() {
		if latest := r.latest(head); latest.live() || latest.time > max(at, event.MinTime) {
			g.arena.Reset()
			g.putRow(Row{Key: head.key, Time: at, Origin: origin, Deleted: true})
		}
	}
	g.summary.Repeats, g.summary.Repeated = repeats, repeated
	g.err = cmp.Or(g.err, r.err)
	return w.failure()
}

// Commit makes the writer's work visible, or on an error none of it, and ends the
// writer. The table keeps a copy of checkpoint.
func (w *Writer) Commit(checkpoint []byte) (Summary, error) {
	defer w.Abort()
	w.expire()
	if err := w.failure(); err != nil {
		return Summary{}, err
	}
	commit := w.commitUpdate
	if w.replace != nil {
		commit = w.commitReplacement
	}
	summary, err := commit(checkpoint)
	if err != nil {
		return Summary{}, w.table.schema.describe(err)
	}
	summary.Rows = w.table.Stats().Rows
	return summary, nil
}

func (w *Writer) commitUpdate(checkpoint []byte) (Summary, error) {
	summary := Summary{Changed: w.target.summary.Changed, Removed: w.target.summary.Removed}
	return summary, w.table.commit(w.target, checkpoint)
}

// Abort ends the writer and drops its work. After Commit it does nothing. Aborting
// an update that wrote something makes the next update copy the table.
func (w *Writer) Abort() {
	if w.target == nil {
		return
	}
	if w.replace != nil && w.target != w.table.current {
		w.table.discard(w.target)
	}
	w.table.current.dropNewRanges()
	w.target, w.err, w.table.writer = nil, errEnded, nil
}

// commit publishes a generation as it stands, or a compacted copy of it.
func (t *Table) commit(g *generation, checkpoint []byte) error {
	v := t.state.Load().view
	if g.trim() || g != t.current || g.log.size != v.mark {
		v = g.seal()
	}
	if g.err != nil {
		return g.err
	}
	if v.wasteful() {
		var err error
		g, v, err = t.compact(v, nil)
		if err != nil {
			return err
		}
	}
	t.publish(g, v, checkpoint, true)
	return nil
}
