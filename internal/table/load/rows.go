package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/garnish/internal/base/flow"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// rowReader turns a table's records into rows.
type rowReader struct {
	layout     *event.Layout
	intake     *intake.Intake
	key        []*event.Path
	ranged     bool // the key is a range, of which one end may be open
	normalize  event.Normalize
	deleteWhen *expr.Program
	check      func(table.Row) error // nil if every row suits every index
	compilers  []table.Compiler
	jobs       sync.Pool

	timed     bool        // rows bring their own times
	timePath  *event.Path // nil unless time names a field
	until     *event.Path
	changelog *changelog     // nil unless the records are changes
	editions  *editionReader // nil unless they are snapshots
	lifetime  lifetime
}

// rowJob is one chunk on its way into a table.
type rowJob struct {
	sizer source.Sizer
	chunk source.Chunk
	batch *event.Batch

	rows       []table.Row
	links      []link   // in order; only a topic's rows have them
	changes    []change // a changelog has these, and no rows
	runs       []run    // in order; only a topic of snapshots has them
	keyless    []*event.Event
	bad        []intake.Rejection
	binaryLead int64 // see checkpoint
	fillers    int   // among the chunk's records
}

func hasOwnTimes(settings *config.Table) bool {
	return settings.Time != "" || slices.ContainsFunc(settings.Set, func(a config.Assignment) bool { return a.Field == "_time" })
}

func newRowReader(use *catalog.TableUse, t *table.Table) (r *rowReader, err error) {
	settings := use.Spec
	r = &rowReader{layout: config.SourceLayout(&settings.Source), normalize: use.Normalize, compilers: use.Compilers, timed: hasOwnTimes(settings)}
	r.intake, err = intake.New(settings.Name, &settings.Source, r.layout)
	if err != nil {
		return nil, err
	}
	for _, column := range settings.Key {
		r.key = append(r.key, r.layout.Path(column))
	}
	for _, column := range config.NamedColumns(&settings.Source) {
		r.layout.Path(column) // so that the scan notices a row that has it twice
	}
	if settings.DeleteWhen != "" {
		r.deleteWhen, err = expr.CompileIn(settings.DeleteWhen, r.layout, config.SourceZones(&settings.Source))
		if err != nil {
			return nil, err
		}
		r.intake.Expect("delete_when", r.deleteWhen)
	}
	if slices.ContainsFunc(use.Indexes, func(index table.Index) bool { return index.Match != table.Exact }) {
		r.check = t.Check
	}
	r.ranged = slices.ContainsFunc(use.Indexes, func(index table.Index) bool { return index.Match == table.Range && index.Columns == nil })
	if settings.Time != "" {
		r.timePath = event.ParsePath(settings.Time)
	}
	if settings.Until != "" {
		r.until = r.layout.Path(settings.Until)
		r.intake.ExpectField("until", settings.Until)
	}
	if settings.Changelog != "" {
		r.changelog = newChangelog(settings, r)
	}
	if settings.Snapshot != nil {
		r.editions, err = newEditionReader(settings, r)
	}
	return r, err
}

// readAll reads to the end on the turn's workers, and hands finish the jobs in order.
func (s *stored) readAll(ctx context.Context, reader source.Reader, turn turn, finish func(*rowJob) error) error {
	s.progress.begin(reader)
	var taken []*rowJob
	defer func() {
		for _, job := range taken {
			s.rows.jobs.Put(job)
		}
	}()
	return flow.Run(ctx, turn.workers, flow.Stages[*rowJob]{
		New: func() *rowJob {
			job, ok := s.rows.jobs.Get().(*rowJob)
			if !ok {
				job = &rowJob{sizer: source.NewSizer(s.ChunkBytes), batch: event.NewBatch(s.rows.layout)}
			}
			taken = append(taken, job)
			return job
		},
		Read: func(ctx context.Context, job *rowJob) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			job.chunk.Size = job.sizer.Size
			return turn.read(func() error { return s.sequence.Read(ctx, reader, &job.chunk) })
		},
		Work: func(job *rowJob) {
			s.rows.convert(job)
			job.sizer.Fit(job.chunk.Records, float64(job.batch.TakenBytes())/maxBatchBytes)
		},
		Finish: func(job *rowJob) error {
			if err := s.checkHeader(&job.chunk); err != nil {
				return err
			}
			s.progress.records.Add(int64(len(job.chunk.Records) - job.fillers))
			return finish(job)
		},
	})
}

// maxBatchBytes is the room for one job's rows, which a table's set can make far larger than its records.
const maxBatchBytes = 2 << 20

// checkedLines is how far into a JSON table every name is checked for repeats. That takes a
// pass of its own, so further on it is left to the scan, which notices those that steps read.
const checkedLines = 10_000

func (r *rowReader) convert(job *rowJob) {
	job.chunk.Decode()
	job.batch.Reset()
	job.binaryLead = r.binaryLead(job.chunk.Records)
	job.rows = job.rows[:0]
	job.links = job.links[:0]
	job.changes = job.changes[:0]
	job.runs = job.runs[:0]
	job.keyless = job.keyless[:0]
	job.bad = job.bad[:0]
	job.fillers = 0
	e := job.batch.Add()
	for i := range job.chunk.Records {
		record := &job.chunk.Records[i]
		if record.Filler {
			job.fillers++
		}
		keyless := len(job.keyless)
		e.Record = i
		e.Place = event.Place{Origin: job.chunk.Start.Origin, Line: record.Line}
		switch {
		case r.changelog != nil:
			r.convertChange(job, e, record)
		case r.editions != nil:
			r.convertEditionRow(job, e, record)
		default:
			r.convertRow(job, e, record)
		}
		if e.Fate == event.Failed {
			rejection := r.rejection(record, e.Place, e.Err)
			rejection.TopicID = job.chunk.TopicID
			job.bad = append(job.bad, rejection)
		}
		// Only the events that are set aside are kept, so the others share one, which stays in the cache.
		if len(job.keyless) > keyless {
			e = job.batch.Add()
		} else {
			e = job.batch.Replace()
		}
	}
}

func (r *rowReader) rejection(record *source.Record, place event.Place, err error) intake.Rejection {
	raw := record.Raw
	if raw == nil {
		raw = record.JSON
	}
	return intake.Rejection{Source: r.intake.Name, Place: place, Step: "read", Err: err, Raw: raw}
}

func isTombstone(e *event.Event, record *source.Record) bool {
	return record.Tombstone && e.Fate == event.Dropped && e.Message != nil
}

func (r *rowReader) convertChange(job *rowJob, e *event.Event, record *source.Record) {
	var c change
	if !r.readChange(&c, e, record) {
		return
	}
	job.changes = append(job.changes, c)
	lacksKey := c.op < opDelete && !c.partial && !c.excluded && c.row.Key == nil
	if lacksKey || c.id == nil && c.op != opTruncate {
		job.keyless = append(job.keyless, e)
	}
}

func (r *rowReader) convertRow(job *rowJob, e *event.Event, record *source.Record) {
	r.intake.Open(e, record)
	if job.chunk.Columns == nil && record.Message == nil && record.Line <= checkedLines {
		r.intake.CheckNames(e)
	}
	if isTombstone(e, record) {
		r.convertTombstone(job, e)
	}
	if e.Fate == event.Active && r.intake.Keeps(e, nil) {
		r.addRow(job, e, record)
	}
}

// addRow gives the job the row of a record that where has kept.
func (r *rowReader) addRow(job *rowJob, e *event.Event, record *source.Record) {
	r.intake.Shape(e, nil)
	if e.Fate != event.Active {
		return
	}
	row := table.Row{Key: r.rowKey(e), Origin: job.originOf(e.Message)}
	if row.Key == nil {
		job.keyless = append(job.keyless, e)
		return
	}
	r.intake.Stamp(e, record)
	if !r.complete(&row, e, record) {
		return
	}
	r.lifetime.limit(&row, e.Message, job.chunk.Partition)
	if e.Message != nil && len(r.key) > 0 && r.editions == nil {
		if key := r.messageKey(e.Message, r.normalize, e.Arena()); key != nil {
			job.link(key, false)
		}
	}
	job.rows = append(job.rows, row)
}

// rowKey returns the table's key for a row, or nil.
func (r *rowReader) rowKey(e *event.Event) []byte {
	arena := e.Arena()
	if len(r.key) == 0 && e.Message != nil {
		return r.messageKey(e.Message, r.normalize, arena)
	}
	key, ok := r.appendKey(arena.Tail(), e)
	if !ok || len(r.key) == 0 {
		return nil
	}
	return arena.Keep(key)
}

func (r *rowReader) appendKey(dst []byte, e *event.Event) (key []byte, ok bool) {
	key, ok = e.AppendKey(dst, r.key, r.normalize)
	if ok || !r.ranged {
		return key, ok
	}
	for _, bound := range r.key {
		var closed bool
		dst, closed = event.AppendKeyPart(dst, e.Get(bound), r.normalize)
		if !closed {
			dst, _ = event.AppendKeyPart(dst, []byte(`""`), 0)
		}
		ok = ok || closed
	}
	return dst, ok
}

// complete gives the row its times and, unless it is a delete, its text. It reports
// false for a bad row.
func (r *rowReader) complete(row *table.Row, e *event.Event, record *source.Record) bool {
	if e.Fate != event.Active {
		return false
	}
	row.Time = e.Time
	var err error
	if r.deleteWhen != nil {
		row.Deleted, err = r.deleteWhen.Bool(e, nil)
		if err != nil {
			err = fmt.Errorf("delete_when: %w", err)
		}
	}
	if err == nil && !row.Deleted && r.until != nil {
		row.Until, err = r.readUntil(e.Get(r.until), record)
	}
	if err == nil && !row.Deleted {
		row.JSON = e.JSON()
		if r.check != nil {
			err = r.check(*row)
		}
		for i := 0; err == nil && i < len(r.compilers); i++ {
			err = r.compilers[i].Check(*row)
		}
	}
	if err != nil {
		e.Fail(err)
	}
	return err == nil
}

// readUntil returns a Row's Until.
func (r *rowReader) readUntil(value []byte, record *source.Record) (event.Time, error) {
	if event.IsNull(value) || string(value) == `""` || string(value) == `"infinity"` {
		return 0, nil
	}
	at, err := r.intake.TimeIn(value, record)
	if err != nil {
		return 0, fmt.Errorf("until field %s: %w", r.until, err)
	}
	return cmp.Or(at, -1), nil // to a Row, 0 is open
}
