// Package intake turns a source's records into events or rows: it validates and
// indexes them, opens change envelopes, and applies where, set and time.
package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/shape"
)

// Intake reads the records of one source. It is safe for concurrent use.
type Intake struct {
	Name string
	// Watch sees the records, for as long as some name that is read of them has not occurred.
	Watch *shape.Watch
	// Corrected says that the input has correct, so Take passes on the changes that end a result.
	Corrected bool

	conditions []condition

	source      *config.Source
	bare        bool              // there is no where, set or time
	plain       bool              // it is bare, and its records are no changes
	lastCounts  bool              // of two values for one name
	changes     *debezium.Decoder // nil unless records are change envelopes
	upserts     bool              // a record is its key's new value, and a tombstone its delete
	daysInDoubt bool              // the time is a column of a change, which may be a date
	where       *expr.Program
	picks       bool // see FiltersEnvelopes
	set         *Assignments
	time        *event.Path
	times       [len(datedFormats)]*eventtime.Parser // by what a record says of its dates

	tombstones, truncates atomic.Int64 // that Take has skipped
}

var datedFormats = [...]string{source.UnknownOrder: "", source.DayFirst: "day_first", source.MonthFirst: "month_first"}

// New compiles a source's settings against the layout of its events.
func New(name string, src *config.Source, layout *event.Layout) (in *Intake, err error) {
	in = &Intake{Name: name, source: src, lastCounts: src.Repeats == "last", bare: src.Where == "" && src.Set == nil && src.Time == ""}
	zones := config.SourceZones(src)
	in.plain = in.bare && src.Changelog == ""
	in.upserts = src.Changelog == config.Upsert
	if src.Changelog == config.Debezium {
		in.changes = &debezium.Decoder{Zoning: debezium.ZoningOf(zones, true)}
		in.changes.RowOp = rowOpOf(src)
		in.daysInDoubt = src.TimeFormat == "" && !isOfEnvelope(src.Time) && !config.TakesRowsAsChanges(src)
	}
	if src.Where != "" {
		in.where, err = expr.CompileIn(src.Where, layout, zones)
		if err != nil {
			return nil, err
		}
		in.picks = slices.ContainsFunc(in.where.Fields(), isHiddenButKey)
	}
	in.set, err = NewAssignments(src.Set, layout, zones)
	if err != nil {
		return nil, err
	}
	if src.Time != "" {
		in.time = layout.Path(src.Time)
		for order, format := range datedFormats {
			in.times[order], err = eventtime.NewParser(cmp.Or(src.TimeFormat, format), zones.Local)
			if err != nil {
				return nil, err
			}
		}
	}
	in.Watch = shape.NewWatch(layout)
	in.watchNames()
	return in, nil
}

// rowOpOf returns the kind of change that a plain row stands for, or "" if it stands for none.
func rowOpOf(src *config.Source) string {
	switch {
	case !config.TakesRowsAsChanges(src):
		return ""
	case config.IsTable(src):
		return "u"
	}
	return "c"
}

func isOfEnvelope(field string) bool { return strings.HasPrefix(field, "_source.") }

// Take is Read for a task, which reads each record once. It counts those that are no events.
func (in *Intake) Take(e *event.Event, record *source.Record, lookup expr.Lookup) {
	if in.plain && record.Message == nil && record.Time == 0 && record.Err == nil && !record.Tombstone {
		e.Input, e.Message = in.Name, nil
		in.load(e, record.JSON)
		return
	}
	change := in.Open(e, record)
	if in.Corrected && in.source.Changelog != "" && e.Fate == event.Active {
		in.finishCorrected(e, record, change, lookup)
	} else {
		in.finish(e, record, change, lookup)
	}
	if e.Fate != event.Dropped {
		return
	}
	if change.Truncate {
		in.truncates.Add(1)
	} else if record.Tombstone && record.Message != nil && in.source.Changelog == "" {
		in.tombstones.Add(1)
	}
}

// Read makes e the record's event: active, dropped or failed.
func (in *Intake) Read(e *event.Event, record *source.Record, lookup expr.Lookup) {
	in.finish(e, record, in.Open(e, record), lookup)
}

// finish is all of Read that comes after Open.
func (in *Intake) finish(e *event.Event, record *source.Record, change debezium.Change, lookup expr.Lookup) {
	if in.bare {
		return
	}
	if change.Truncate && in.time != nil && !isOfEnvelope(in.source.Time) {
		e.Fate = event.Dropped // it has no row, and so no time
	}
	if e.Fate == event.Active && !in.Keeps(e, lookup) && e.Fate == event.Active {
		e.Fate = event.Dropped
	}
	if e.Fate == event.Active {
		in.Shape(e, lookup)
	}
	if e.Fate == event.Active {
		in.Stamp(e, record)
		if change.Delete {
			in.stampDelete(e)
		}
	}
	if e.Fate != event.Active && e.Message != nil {
		e.Time = event.NoTime // its timestamp may not be the time that the input goes by
	}
}

// Open is the first part of Read. It loads the record, or the row in its envelope.
func (in *Intake) Open(e *event.Event, record *source.Record) (change debezium.Change) {
	e.Input, e.Message = in.Name, record.Message
	isDelete := in.upserts && record.Message != nil
	if record.Tombstone && record.Err == nil && !isDelete {
		e.Fate = event.Dropped
		return change
	}
	if e.Message != nil && in.time == nil {
		e.Time = e.Message.Timestamp
	} else if record.Time != 0 && in.time == nil {
		e.Time = record.Time
	}
	text, err := record.JSON, record.Err
	if err == nil && in.upserts {
		change = upsertOf(record, e.Arena())
		text, e.Hidden = change.Row, change.Hidden
	}
	if err == nil && in.changes != nil {
		var ok bool
		change, ok, err = in.changes.Decode(text, e.Arena())
		if err == nil && !ok {
			e.Fate = event.Dropped
			return change
		}
		text, e.Hidden = change.Row, change.Hidden
		if text == nil {
			text = []byte("{}")
		}
	}
	if e.Message != nil && e.Message.Position != nil {
		e.Hidden = merged(e.Message.Position, e.Hidden)
	}
	if err != nil {
		e.Fail(err)
	} else {
		in.load(e, text)
	}
	return change
}

func (in *Intake) load(e *event.Event, text []byte) {
	err := e.Load(text)
	if err != nil {
		err = loadRepaired(e, text, err)
	}
	if err != nil {
		e.Fail(err)
	} else if e.MayRepeat() {
		in.CheckNames(e)
	}
}

// merged returns an object with the members of two.
func merged(object, more []byte) []byte {
	object = slices.Clone(object[:len(object)-1])
	for name, value := range event.Members(more) {
		object = event.AppendMember(object, name, value)
	}
	return append(object, '}')
}

// loadRepaired loads a text that Load has refused, if that was only for a NaN or an Infinity.
func loadRepaired(e *event.Event, text []byte, refusal error) error {
	repaired := event.RepairNumbers(text)
	if repaired == nil {
		return refusal
	}
	return e.Load(repaired)
}

// CheckNames fails an active event that has two values for one name, unless the source allows that.
func (in *Intake) CheckNames(e *event.Event) {
	if in.lastCounts || e.Fate != event.Active {
		return
	}
	if err := event.CheckNames(e.JSON()); err != nil {
		e.Fail(err)
	}
}

// Keeps is the second part of Read. It reports whether where holds.
func (in *Intake) Keeps(e *event.Event, lookup expr.Lookup) bool {
	if in.Watch.Active() {
		in.Watch.See(e)
	}
	if in.where == nil {
		return true
	}
	keep, err := in.where.Bool(e, lookup)
	if err != nil {
		e.Fail(fmt.Errorf("where: %w", err))
	}
	return keep
}

// Shape is the third part of Read. It applies set.
func (in *Intake) Shape(e *event.Event, lookup expr.Lookup) {
	if err := in.set.Assign(e, lookup); err != nil {
		e.Fail(fmt.Errorf("set %w", err))
	}
}

// Stamp is the last part of Read. It gives the event its time.
func (in *Intake) Stamp(e *event.Event, record *source.Record) {
	if in.time == nil {
		return
	}
	if record.Time != 0 {
		e.Time = record.Time
		return
	}
	value := e.Get(in.time)
	if value == nil {
		e.Fail(in.lackOfTime(e))
		return
	}
	at, err := in.TimeIn(value, record)
	if err != nil {
		e.Time = event.NoTime
		e.Fail(fmt.Errorf("time field %s: %w", in.time, err))
		return
	}
	e.Time = at
}

// TimeIn reads a value of a record as the source's time field is read. The source must have one.
func (in *Intake) TimeIn(value []byte, record *source.Record) (event.Time, error) {
	at, err := in.times[record.Dates].Parse(value)
	if err == nil && in.daysInDoubt {
		err = refuseDays(value)
	}
	return at, err
}

// FiltersEnvelopes reports whether where looks at a change's envelope, and so
// picks messages and not rows.
func (in *Intake) FiltersEnvelopes() bool { return in.picks }

func isHiddenButKey(field string) bool { return event.IsHiddenName(field) && field != event.KeyName }
