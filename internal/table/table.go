package table

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/data/event"
)

// Config describes a table.
type Config struct {
	Name      string
	Key       []string // the key's columns; none for a key of one part from outside the row
	Normalize event.Normalize
	Versioned bool
	Indexes   []Index

	// Retain, if not 0, is how far history reaches back from the greatest version
	// time. A time that is in the future when it is written does not count.
	Retain time.Duration

	// Clock is the wall clock, if versions may be dated ahead of it.
	Clock func() event.Time

	// Expire, if not 0, is how long a row lasts by Clock in a table without versions. Each
	// row needs an Origin that has the time of its writing, in Unix milliseconds.
	Expire time.Duration
	// OnExpire, if not nil, is called for each such row by the writer that deletes it.
	OnExpire func(w *Writer, key []byte)

	Budget *Budget // nil for no limit

	// Dir is the table's own folder. Without Keep it is scratch space, made only
	// if needed; the system's is used if it is empty.
	Dir  string
	Keep bool

	// Definition says where the rows come from. Rows that were kept under another
	// definition are dropped.
	Definition string
}

// Row is a row, one version of a row, or a delete.
type Row struct {
	Key     []byte     // made by event.AppendKey or AppendKeyPart
	JSON    []byte     // a valid, compact object; ignored in a delete
	Time    event.Time // ignored unless the table is versioned
	Until   event.Time // when the version ends, that instant excluded; 0 if it is open
	Origin  Origin     // decides between rows of one key and time
	Deleted bool
}

// Stats gives a table's size.
type Stats struct {
	Rows     int64 // keys whose latest version is not a delete
	Versions int64
	Bytes    int64 // in memory or on disk
	OnDisk   bool
}

// Table is a set of rows that one goroutine changes while any number read it.
// Update, Replace, their writers and Close belong to that one; the other methods
// are safe for concurrent use.
type Table struct {
	schema *schema
	budget *Budget
	folder *folder
	store  *store // nil unless the table is kept

	state   atomic.Pointer[state]
	failure atomic.Pointer[error]
	expires atomic.Int64 // an event.Time; see nextExpiry

	current *generation // nil once closed
	writer  *Writer
}

// state is the outcome of a commit.
type state struct {
	view       *view
	generation int64
	checkpoint []byte
	loaded     bool // there has been a commit
}

// Open returns an empty table or, with Keep, the one that was last synced in Dir.
func Open(config Config) (*Table, error) {
	layout, err := newSchema(&config)
	if err != nil {
		return nil, (&schema{name: config.Name}).describe(err)
	}
	t := &Table{schema: layout, budget: config.Budget, folder: &folder{path: config.Dir}}
	if t.budget == nil {
		t.budget = NewBudget(math.MaxInt64)
	}
	if config.Keep {
		if err := t.restore(&config); err != nil {
			return nil, layout.describe(err)
		}
	}
	if t.current == nil {
		g := t.newGeneration(config.Keep)
		if g.err != nil {
			t.discard(g)
			return nil, layout.describe(g.err)
		}
		t.publish(g, g.seal(), nil, false)
	}
	return t, nil
}

// View returns the table as of the last commit. It is the same value until the
// rows change.
func (t *Table) View() View { return t.state.Load().view }

// Stats returns the table's size as of the last commit.
func (t *Table) Stats() Stats { return t.state.Load().view.stats }

// Checkpoint returns what the last commit was given. It must not be written to.
func (t *Table) Checkpoint() []byte { return t.state.Load().checkpoint }

// Check returns the error, if any, that Put would wrap in a *RowError.
func (t *Table) Check(row Row) error { return t.schema.check(&row) }

// Rows yields the latest row of each key that is not deleted, in the order that
// the keys were first written. A row's bytes are valid until the next is yielded.
func (t *Table) Rows() iter.Seq2[Row, error] { return t.state.Load().view.rowsAt(event.MaxTime) }

func (v *view) rowsAt(at event.Time) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		r := v.reader()
		for head := range r.heads() {
			version := head
			if head.time > at {
				version = r.inForce(head, at)
			}
			if !version.live() || at != event.MaxTime && version.endedBy(at) {
				continue
			}
			row := r.row(&version)
			if r.err == nil && !yield(row, nil) {
				return
			}
		}
		if r.err != nil {
			yield(Row{}, v.schema.describe(r.err))
		}
	}
}

// Version is a row that is, or was, in force.
type Version struct {
	Row
	Number   int64 // grows with each row that is put, though compaction goes key by key
	IsLatest bool
}

// Versions yields every version that is not a delete. Its bytes are valid until the next is yielded.
func (t *Table) Versions() iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		r := t.state.Load().view.reader()
		for head := range r.heads() {
			for version := range r.versions(head) {
				next := Version{r.row(&version), cmp.Or(version.link, version.offset), version.offset == head.offset}
				if version.live() && r.err == nil && !yield(next, nil) {
					return
				}
			}
		}
		if r.err != nil {
			yield(Version{}, t.schema.describe(r.err))
		}
	}
}

// Sync makes every commit so far durable, if the table is kept.
func (t *Table) Sync() error {
	if t.store == nil {
		return nil
	}
	return t.schema.describe(t.store.sync(&t.state))
}

// Close aborts any writer, syncs a kept table and frees what the table holds.
// Views of a table on disk fail from then on.
func (t *Table) Close() error {
	if t.current == nil {
		return nil
	}
	if t.writer != nil {
		t.writer.Abort()
	}
	var err error
	if t.store != nil {
		err = t.store.sync(&t.state)
		if err == nil && !t.abandoned() {
			err = t.store.saveSlots(t.current)
		}
	}
	t.current.release()
	err = errors.Join(err, t.current.closeFiles())
	t.current = nil
	t.folder.removeIfMade()
	return t.schema.describe(err)
}

// publish makes v, a view of g, what readers get.
func (t *Table) publish(g *generation, v *view, checkpoint []byte, loaded bool) {
	t.expires.Store(int64(g.nextExpiry()))
	last := t.state.Load()
	if last != nil && last.view == v && last.loaded == loaded && bytes.Equal(last.checkpoint, checkpoint) {
		return
	}
	t.state.Store(&state{view: v, generation: g.number, checkpoint: bytes.Clone(checkpoint), loaded: loaded})
	if old := t.current; old != g {
		t.current = g
		if old != nil {
			t.retire(old)
		}
	}
}

// retire lets go of a generation that views may still read. The collector frees
// its memory and closes its files, and is called once readers have had time to
// move on, since an idle process might not collect for minutes.
func (t *Table) retire(g *generation) {
	g.release()
	if g.log.kept && g.log.file != nil {
		t.store.retire(g.log.file.file)
	}
	const readersMoveOn, largeBytes = 250 * time.Millisecond, 16 << 20
	if g.log.size >= largeBytes {
		time.AfterFunc(readersMoveOn, runtime.GC)
	}
}

// discard lets go of a generation that was never published.
func (t *Table) discard(g *generation) {
	_ = g.closeFiles() // nothing in them is wanted
	t.retire(g)
}
