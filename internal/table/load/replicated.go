package load

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/table"
)

// This file has what is particular to changes that come straight from a database. They
// have their row's primary key and their commit's exact time in their envelope, and
// their log begins with a snapshot of the present, and not with the past.

var (
	primaryKeyPath = event.ParsePath("_source.key")
	committedPath  = event.ParsePath("_source.ts_us")
)

// openChange loads a change into e. A primary key in its envelope serves as a message key does.
func (r *rowReader) openChange(e *event.Event, record *source.Record) debezium.Change {
	decoded := r.intake.Open(e, record)
	if !r.changelog.replicated || e.Fate != event.Active {
		return decoded
	}
	if key := primaryKeyPath.In(e.Hidden); isObject(key) {
		e.Message = &event.Message{KeyJSON: key, Timestamp: event.NoTime}
	}
	return decoded
}

func committedAt(e *event.Event) event.Time {
	micros, err := strconv.ParseInt(string(committedPath.In(e.Hidden)), 10, 64)
	if err != nil {
		return event.NoTime
	}
	return event.TimeOf(time.UnixMicro(micros))
}

// keepsHistory reports whether reading the log afresh must add to the table's versions,
// since the log does not have them.
func (l *logTable) keepsHistory() bool {
	hasHistory := l.ledger != nil && l.ledger.changelog.replicated && l.ledger.changelog.versioning != unversioned
	return hasHistory && l.saved.Loaded && errors.Is(l.outdated, source.ErrReplaced)
}

// resync is a snapshot that is read over older rows. Its rows that differ become versions
// at its time, and the rows that it lacks end then.
type resync struct {
	first order      // of its first row
	at    event.Time // NoTime until a row has shown it
}

func (l *ledger) beginResync(w *table.Writer, state *ledgerState) {
	l.begin(w, state)
	l.resync = &resync{first: order{Number: state.Changes + 1}, at: event.NoTime}
}

func (l *ledger) abandonResync() { l.resync = nil }

// noteResync ends the snapshot before the first change that follows it.
func (l *ledger) noteResync(c *change) {
	switch {
	case l.resync == nil:
	case c.op == opSnapshot:
		l.resync.at = c.changedAt
	default:
		l.err = l.endResync(c.changedAt)
	}
}

// endResync does nothing if the snapshot has ended. It dates one that had no rows by latest.
func (l *ledger) endResync(latest event.Time) error {
	if l.resync == nil {
		return l.err
	}
	end := truncation{Order: l.resync.first, At: l.resync.at}
	if end.At == event.NoTime {
		end.At = latest
	}
	l.resync = nil
	l.removeBefore([]truncation{end})
	return l.err
}

// confirms reports whether a change is a row of a resync that the table has already.
func (l *ledger) confirms(c *change, old entry) bool {
	return l.resync != nil && old.live && bytes.Equal(l.rawOf(old), c.raw)
}
