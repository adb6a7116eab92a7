package intake

import (
	"fmt"
	"strconv"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/debezium"
)

// This file has what is particular to records that are changes to rows.

var (
	upserted = []byte(`{"_op":"u"}`)
	deleted  = []byte(`{"_op":"d"}`)
	noFields = []byte("{}")

	changeTimePath = event.ParsePath("_source.ts_ms")
	millis, _      = eventtime.NewParser("unix_ms", nil) // a known format

	// positionPaths are where connectors put a change's place in the database's log.
	positionPaths = []*event.Path{event.ParsePath("_source.lsn"), event.ParsePath("_source.pos")}
)

// ChangeTime returns when the database made the change that an event is, if its envelope says.
func ChangeTime(e *event.Event) (at event.Time, ok bool) {
	value := changeTimePath.In(e.Hidden)
	if value == nil {
		return event.NoTime, false
	}
	at, err := millis.Parse(value)
	return at, err == nil
}

// LogPosition returns where a change is in the database's log, or 0 if its envelope does not say.
func LogPosition(e *event.Event) (position int64) {
	for _, path := range positionPaths {
		if value := path.In(e.Hidden); event.IsNumber(value) {
			position, _ = strconv.ParseInt(string(value), 10, 64) // without it, other things decide
			break
		}
	}
	return position
}

// upsertOf returns the change that a record of an upsert topic makes. A delete
// has the fields of its key, if that is an object.
func upsertOf(record *source.Record, arena *event.Arena) debezium.Change {
	if !record.Tombstone {
		return debezium.Change{Row: record.JSON, Hidden: upserted}
	}
	change := debezium.Change{Row: noFields, Hidden: deleted, Delete: true}
	if key := record.Message.KeyFields(arena); len(key) > 0 && key[0] == '{' {
		change.Row = key
	}
	return change
}

// finishCorrected is finish for a change to an input with correct, which mirrors a table.
// A truncate goes on though it has no row, and a row that does not meet where goes on as
// the retraction of what is kept for it. Neither has a time.
func (in *Intake) finishCorrected(e *event.Event, record *source.Record, change debezium.Change, lookup expr.Lookup) {
	if change.Truncate {
		if in.picks && !in.Keeps(e, lookup) && e.Fate == event.Active {
			e.Fate = event.Dropped
		}
		e.Time = event.NoTime
		return
	}
	in.finish(e, record, change, lookup)
	if e.Fate != event.Dropped || in.picks {
		return
	}
	e.Fate, e.Change, e.Time = event.Active, event.Retraction, event.NoTime
	_ = in.set.Assign(e, lookup) // it may make the id, but need not suit a row that where leaves out
}

// stampDelete times a delete that lacks its row's time by when it was made. A
// database that logs only a deleted row's key leaves out the other columns, or gives them zeros.
func (in *Intake) stampDelete(e *event.Event) {
	if in.time == nil || e.Fate == event.Active && !IsZeroSomewhere(e.Time) {
		return
	}
	if at, ok := ChangeTime(e); ok {
		e.Fate, e.Time = event.Active, at
	} else if e.Message != nil && e.Message.Timestamp != event.NoTime {
		e.Fate, e.Time = event.Active, e.Message.Timestamp
	}
}

// IsZeroSomewhere reports whether 1970 began at this time in some zone.
func IsZeroSomewhere(at event.Time) bool {
	const farthestZone, zoneStep = event.Time(14 * time.Hour), event.Time(15 * time.Minute)
	return -farthestZone <= at && at <= farthestZone && at%zoneStep == 0
}

// refuseDays returns an error for a number that may be a date, which Debezium
// sends as a count of days. As seconds it would lie in January 1970.
func refuseDays(value []byte) error {
	const year1980, year10000 = 3652, 2_932_897
	if len(value) > len("2932897") || !event.IsNumber(value) {
		return nil
	}
	days, err := strconv.Atoi(string(value))
	if err == nil && year1980 <= days && days < year10000 {
		return fmt.Errorf("%d could count days or seconds since 1970, and no schema says which; set time_format to unix_days for a date, or to unix", days)
	}
	return nil
}

// Report adds to a summary the records that were no events, if there have been any.
func (in *Intake) Report(summary *report.Summary) {
	counts := map[string]int64{"tombstones": in.tombstones.Load(), "truncates": in.truncates.Load()}
	if counts["tombstones"]+counts["truncates"] > 0 {
		summary.Steps = append(summary.Steps, report.Step{Step: "input " + in.Name, Counts: counts})
	}
}
