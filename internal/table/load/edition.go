package load

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
)

// An edition is one snapshot of a topic that is published whole again and again.
// It is part of the stored format.
type edition struct {
	ID     []byte `json:"id"`     // its value of by, as a key
	Number int64  `json:"number"` // from 1, in the order that editions were first read

	// First and Last are the least and the greatest timestamp of its records.
	First event.Time `json:"first"`
	Last  event.Time `json:"last"`
	// Heard is the wall time at which its last record came.
	Heard event.Time `json:"heard"`
	Ended bool       `json:"ended,omitempty"` // ends_when has held for one of them

	Records int64 `json:"records"`
	Blocks  int64 `json:"blocks"` // of its rows, staged so far
	// Dropped is how many of those are gone again, since the table has their rows.
	Dropped int64 `json:"dropped,omitempty"`
	Served  bool  `json:"served,omitempty"`
}

// editions is what a checkpoint knows of them. A copy must be cloned before it is changed.
type editions struct {
	// List has those that may yet be served, the oldest first, after the one that is.
	List []edition `json:"list,omitempty"`
	// Reading has, by partition, the number of its last record's edition, or 0.
	Reading []int64 `json:"reading,omitempty"`
	Count   int64   `json:"count,omitempty"`
}

func (s editions) clone() editions {
	s.List, s.Reading = slices.Clone(s.List), slices.Clone(s.Reading)
	return s
}

func (s *editions) indexOf(number int64) int {
	return slices.IndexFunc(s.List, func(e edition) bool { return e.Number == number })
}

func (s *editions) indexOfID(id []byte) int {
	return slices.IndexFunc(s.List, func(e edition) bool { return string(e.ID) == string(id) })
}

// insert adds an edition, and returns its index. Partitions are read in any order, so it
// may be older than some that are known. It is later than the one that is served, which
// had been read to its end, and than the one before it in its partition. Beyond that its
// timestamp decides, and then its ID.
func (s *editions) insert(r *run, partition int32) int {
	after := s.indexOf(s.Reading[partition])
	at := len(s.List)
	for ; at-1 > after && !s.List[at-1].Served; at-- {
		other := &s.List[at-1]
		if other.First < r.first || other.First == r.first && event.CompareKeys(other.ID, r.id, 1) < 0 {
			break
		}
	}
	s.Count++
	s.List = slices.Insert(s.List, at, edition{ID: slices.Clone(r.id), Number: s.Count, First: r.first, Last: r.last, Heard: event.MinTime})
	return at
}

// A run is the neighbouring records of a job that belong to one edition.
type run struct {
	id          []byte // nil for an end that names none
	from        int    // where its rows start among the job's
	records     int64
	first, last event.Time
	ended       bool
}

// editionReader finds out which edition a record belongs to.
type editionReader struct {
	by       *event.Path
	endsWhen *expr.Program // may be nil
	unnamed  atomic.Bool   // some row has lacked by
}

func newEditionReader(settings *config.Table, rows *rowReader) (r *editionReader, err error) {
	r = &editionReader{by: rows.layout.Path(settings.Snapshot.By)}
	if settings.Snapshot.EndsWhen != "" {
		r.endsWhen, err = expr.CompileIn(settings.Snapshot.EndsWhen, rows.layout, config.SourceZones(&settings.Source))
	}
	return r, err
}

var errTombstone = errors.New("a tombstone belongs to no snapshot; leave its key out of the next one")

// mark is what a record says of its edition.
type mark struct{ named, ends bool }

// read adds a record that has just been opened to the job's runs, or fails it.
func (r *editionReader) read(job *rowJob, e *event.Event, record *source.Record) (m mark) {
	if isTombstone(e, record) {
		e.Fail(errTombstone)
	}
	if e.Fate != event.Active {
		return m
	}
	if r.endsWhen != nil {
		var err error
		m.ends, err = r.endsWhen.Bool(e, nil)
		if err != nil {
			e.Fail(fmt.Errorf("snapshot.ends_when: %w", err))
			return m
		}
	}
	var id []byte
	id, m.named = event.AppendKey(e.Arena().Tail(), e.Get(r.by), 0)
	if m.named {
		job.extendRun(e.Arena().Keep(id), e.Message, m.ends)
	} else if m.ends {
		job.extendRun(nil, e.Message, true)
		e.Fate = event.Dropped
	}
	return m
}

// convertEditionRow is convertRow for a topic of editions. An end need not be a row.
func (r *rowReader) convertEditionRow(job *rowJob, e *event.Event, record *source.Record) {
	r.intake.Open(e, record)
	m := r.editions.read(job, e, record)
	if e.Fate != event.Active || !r.intake.Keeps(e, nil) {
		return
	}
	if !m.named {
		r.editions.unnamed.Store(true)
		e.Fail(fmt.Errorf("snapshot.by: the row has no text or number in %s, so it belongs to no snapshot", r.editions.by))
		return
	}
	keyless := len(job.keyless)
	r.addRow(job, e, record)
	if m.ends {
		job.keyless = job.keyless[:keyless]
	}
}

func (job *rowJob) extendRun(id []byte, m *event.Message, ends bool) {
	at := event.NoTime
	if m != nil {
		at = m.Timestamp
	}
	last := len(job.runs) - 1
	if last < 0 || id == nil || job.runs[last].id == nil || string(job.runs[last].id) != string(id) {
		job.runs = append(job.runs, run{id: id, from: len(job.rows), first: at, last: at})
		last++
	}
	r := &job.runs[last]
	r.records++
	r.first, r.last = min(r.first, at), max(r.last, at)
	r.ended = r.ended || ends
}
