package load

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table"
)

// ledger makes a table answer as the database of its changelog would. A change
// names its row by primary key, and may say nothing else of what the row was. So
// the ledger keeps an entry for each of the database's rows, as a note in the
// table, which says where the row is in the table and what it holds.
//
// Partitions are read in any order, and the rows at the end do not depend on it.
// A change that is read after a later one of its row adds only history, and one
// that needs values from another partition waits for them; see waiting.go.
type ledger struct {
	notebook
	rows      *rowReader
	changelog *changelog
	owns      func(key []byte) bool // nil for all
	batch     *event.Batch

	// These are for one writer.
	state       *ledgerState
	partitioned bool
	lagging     bool       // rows that are there may yet turn out to have ended earlier
	arrival     event.Time // dates every change, if it is not 0
	resync      *resync    // nil unless a snapshot is being read over older rows
	woken       [][]byte   // identities whose waiting changes may be ready
	overdue     *overdueList
	bad         []intake.Rejection
	err         error
}

// ledgerState is the part of a ledger that is in its table's checkpoint.
type ledgerState struct {
	Changes   int64        `json:"changes"` // how many have been read
	Waiting   int64        `json:"waiting,omitempty"`
	Truncates []truncation `json:"truncates,omitempty"` // those not yet applied; copied on write
	Unshown   bool         `json:"unshown,omitempty"`   // there may be notes of that name
	// Keyed and Guessed say that rows have been known by a primary key, and without one.
	Keyed   bool `json:"keyed,omitempty"`
	Guessed bool `json:"guessed,omitempty"`
}

func (s *ledgerState) see(i identity) {
	if i.basis() == ofPrimaryKey {
		s.Keyed = true
	} else {
		s.Guessed = true
	}
}

// isSettled reports whether nothing waits for the other partitions to be read.
func (s *ledgerState) isSettled() bool { return s.Waiting == 0 && len(s.Truncates) == 0 && !s.Unshown }

// minToastedBytes is below the size from which PostgreSQL stores a row's values apart.
const minToastedBytes = 1 << 10

// newLedger returns nil unless the table is a changelog.
func newLedger(rows *rowReader, owns func(key []byte) bool) *ledger {
	if rows.changelog == nil {
		return nil
	}
	return &ledger{rows: rows, changelog: rows.changelog, owns: owns, batch: event.NewBatch(rows.layout)}
}

func (l *ledger) begin(w *table.Writer, state *ledgerState) {
	l.w = w
	l.state = state
	l.bad = nil
	l.err = nil
}

// write applies a job's changes, and adds to its bad records.
func (l *ledger) write(job *rowJob, w *table.Writer, state *ledgerState) error {
	l.begin(w, state)
	l.partitioned = job.chunk.Partitions > 1
	truncates := slices.ContainsFunc(job.changes, func(c change) bool { return c.op == opTruncate })
	l.lagging = l.partitioned && (job.chunk.Ahead > 0 || truncates)
	for i := range job.changes {
		c := &job.changes[i]
		l.noteResync(c)
		state.Changes++
		c.order.Number, c.order.Partition = state.Changes, job.chunk.Partition
		l.reset()
		if !l.mustWait(c) {
			l.apply(c)
		}
		l.resumeWoken()
	}
	for _, rejection := range l.bad {
		rejection.TopicID = job.chunk.TopicID
		job.bad = append(job.bad, rejection)
	}
	slices.SortStableFunc(job.bad, func(a, b intake.Rejection) int { return cmp.Compare(a.Place.Line, b.Place.Line) })
	return l.err
}

func (l *ledger) reset() {
	l.arena.Reset()
	l.batch.Reset()
}

func (l *ledger) reject(c *change, err error) {
	rejection := l.rows.rejection(c.record, c.place, err)
	rejection.Raw = bytes.Clone(rejection.Raw)
	l.bad = append(l.bad, rejection)
}

func (l *ledger) apply(c *change) {
	if l.arrival != 0 {
		c.changedAt = l.arrival
	}
	if l.changelog.replicated && c.op == opSnapshot && l.resync == nil {
		c.changedAt = event.MinTime // nothing is known of the time before it
	}
	if c.op == opTruncate {
		l.truncate(c)
		return
	}
	if c.op == opDeleteKey {
		l.deleteKey(c)
		return
	}
	l.settleMixed(c)
	l.settleBareKey(c)
	if err := l.settleGuess(c); err != nil {
		l.reject(c, err)
		return
	}
	if c.id == nil {
		return
	}
	old := l.entry(c.id)
	switch {
	case old.exists && c.order.precedes(old.order):
		l.applyLate(c, old)
	case l.confirms(c, old):
		old.order = c.order
		l.store(c.id, old)
	case c.op >= opDelete:
		l.delete(c, old)
	default:
		l.upsert(c, old)
	}
}

func (l *ledger) entry(id []byte) entry { return decodeEntry(l.note(entryNote, id)) }

func (l *ledger) store(id []byte, e entry) {
	value := l.arena.Keep(e.appendTo(l.arena.Tail()))
	if e.live || e.contested {
		l.setNote(entryNote, id, value)
	} else {
		l.w.SetPassingNote(l.name(entryNote, id), value)
	}
}

func (l *ledger) rawOf(e entry) []byte {
	if e.inTable {
		return l.latest(e.key).JSON
	}
	return e.raw
}

func (l *ledger) jsonOf(e entry) []byte {
	if e.inTable {
		return l.latest(e.key).JSON
	}
	return e.json
}

func (l *ledger) latest(key []byte) table.Row {
	row, err := l.w.Latest(key, &l.arena)
	l.err = cmp.Or(l.err, err)
	return row
}

// put writes a row, or a delete if it has no JSON.
func (l *ledger) put(row table.Row) {
	row.Deleted = len(row.JSON) == 0
	l.err = cmp.Or(l.err, l.w.Put([]table.Row{row}))
}

func (l *ledger) originOf(o order, deleted, shared bool) table.Origin {
	if l.partitioned && l.changelog.versioning == byChange {
		return o.origin(deleted, shared && o.Position != 0)
	}
	return 0
}

// complete makes the row of a partial change, and reports whether it is to be applied.
func (l *ledger) complete(c *change, old entry) bool {
	if !c.partial {
		l.inherit(c)
		return true
	}
	source := l.rawOf(old)
	if c.op == opCreate {
		source = l.inherit(c)
	} else if c.formerID != nil && !bytes.Equal(c.formerID, c.id) {
		source = l.rawOf(l.entry(c.formerID))
	}
	e := l.batch.Add()
	ok := l.rows.evaluateWith(c, source, e)
	if e.Fate == event.Failed {
		l.reject(c, e.Err)
	}
	return ok
}

// entryOf returns the entry that a change gives its row.
func (l *ledger) entryOf(c *change) entry {
	e := entry{exists: true, order: c.order, live: true, raw: c.raw, snapshot: c.op == opSnapshot}
	e.key, e.json, e.until = c.row.Key, c.row.JSON, c.row.Until
	e.moves = !c.isKey && l.changelog.versioning == byColumn
	e.shares = !c.isKey || l.changelog.derivedKey && l.changelog.versioning != byColumn && c.basis() == ofPrimaryKey
	switch {
	case l.changelog.versioning == unversioned:
	case l.arrival == 0 && c.row.Time != event.NoTime:
		e.time = c.row.Time
	default:
		e.time = max(c.changedAt, event.MinTime)
	}
	e.since = e.time
	// A row that delete_when marks must not hide the others that have its key.
	if c.excluded || c.row.Deleted && e.shares && !e.moves {
		e.key = nil
	}
	if e.key != nil && l.owns != nil && !l.owns(e.key) {
		e.key, e.json = nil, nil
		if len(e.raw) < minToastedBytes {
			e.raw = nil
		}
	}
	return e
}

func (l *ledger) upsert(c *change, old entry) {
	if !l.complete(c, old) {
		return
	}
	next := l.entryOf(c)
	next.contested = old.contested
	if c.formerID != nil && !bytes.Equal(c.formerID, c.id) {
		l.remove(c.formerID, l.entry(c.formerID), c.order, next.time)
	}
	stays := old.key != nil && next.key != nil && old.shares == next.shares && bytes.Equal(l.slotOf(old), l.slotOf(next))
	switch {
	case stays:
		next.since = old.since
		if old.shares {
			l.removeSharer(l.slotOf(old), c.id)
		}
	case old.isPlaced() && old.shares && c.op == opCreate && l.partitioned && l.changelog.versioning == byChange:
		// A truncate in another partition ended the old row, and will put the delete where it belongs.
		l.removeSharer(l.slotOf(old), c.id)
		l.showTop(entry{key: old.key, time: next.time})
	case old.isPlaced():
		l.leave(c.id, old, c.order, next.time)
	}
	forward := !old.exists || old.inTable && next.time >= old.time
	next.inTable = next.key != nil && !next.shares && (forward || l.changelog.versioning == unversioned) && bytes.Equal(next.raw, next.json)
	l.store(c.id, next)
	if next.key != nil {
		l.enter(c, next, old)
	}
}

// enter gives a row its place in the table.
func (l *ledger) enter(c *change, e, old entry) {
	if c.basis() == ofIDColumn {
		l.setNote(lastIDNote, e.key, c.id)
	}
	if l.changelog.versioning == byColumn && !e.moves && l.goesBack(e, old) {
		l.err = cmp.Or(l.err, l.w.WithdrawAfter(e.key, e.time)) // or they would hide the database's row
	}
	if !e.shares || !e.moves && l.changelog.versioning != unversioned {
		l.put(table.Row{Key: e.key, JSON: e.json, Time: e.time, Until: e.until, Origin: l.originOf(c.order, false, e.shares)})
	}
	if e.shares {
		l.addSharer(l.slotOf(e), sharer{c.id, c.order})
		l.showTop(e)
	}
}

// goesBack reports whether a row's time is before that of its last version. The entry of
// a deleted row is forgotten in time, but the table still has the delete.
func (l *ledger) goesBack(e, old entry) bool {
	if old.exists {
		return e.time < old.time
	}
	if l.changelog.derivedKey {
		return false // the delete may be another row's
	}
	latest := l.latest(e.key)
	return latest.Deleted && e.time < latest.Time
}

// leave takes a row out of its place, as of a time.
func (l *ledger) leave(id []byte, e entry, o order, at event.Time) {
	if e.key == nil {
		return
	}
	ends := true
	if e.shares {
		slot := l.slotOf(e)
		wasTop := l.removeSharer(slot, id)
		top := l.topOf(slot)
		ends = !e.moves && l.changelog.versioning != unversioned && (wasTop || !top.exists || top.since > at)
	}
	if ends && l.changelog.versioning == byColumn && at < e.time {
		l.err = cmp.Or(l.err, l.w.WithdrawAfter(e.key, at))
	} else {
		at = max(at, e.time)
	}
	if ends {
		l.put(table.Row{Key: e.key, Time: at, Origin: l.originOf(o, true, e.shares)})
	}
	if e.shares {
		l.showTop(e)
	}
}

// showTop makes the table have, in an entry's slot, the sharer that was changed last.
func (l *ledger) showTop(e entry) {
	top := l.topOf(l.slotOf(e))
	row := table.Row{Key: e.key, JSON: top.json, Time: e.time, Until: top.until}
	switch {
	case e.moves && !top.exists:
		l.err = cmp.Or(l.err, l.w.Withdraw(e.key, e.time))
	case e.moves:
		l.put(row)
	default:
		row.Time = max(e.time, top.time)
		l.showLatest(row)
	}
}

// showLatest makes a row its key's latest, from its time on or later. In a history that
// waits while changes are unread: one of them may take the row out again, at an earlier time.
func (l *ledger) showLatest(row table.Row) {
	latest := l.latest(row.Key)
	switch {
	case bytes.Equal(latest.JSON, row.JSON):
	case l.changelog.versioning == byChange && (l.lagging || l.state.Waiting > 0 || len(l.state.Truncates) > 0):
		l.setNote(unshownNote, row.Key, []byte{1})
		l.state.Unshown = true
	default:
		row.Time = max(latest.Time, row.Time)
		row.Origin = latest.Origin
		l.put(row)
	}
}

// deletedAt dates a delete: by its row's own time, if the database logged that.
func (l *ledger) deletedAt(c *change, old entry) event.Time {
	switch {
	case l.changelog.versioning == unversioned:
		return 0
	case c.row.Time != event.NoTime && (!old.exists || c.row.Time >= old.time):
		return c.row.Time
	case c.changedAt != event.NoTime:
		return c.changedAt
	}
	return old.time
}

func (l *ledger) delete(c *change, old entry) {
	if c.op == opTombstone && old.exists && !old.live {
		return // the delete has come just before, with the database's own time
	}
	at := l.deletedAt(c, old)
	if old.contested && c.basis() == ofTableKey && l.changelog.versioning == byColumn {
		old.time = event.MinTime // its versions have entries of their own
	}
	unseen := !old.exists && c.op == opDelete && c.isKey && c.row.Key != nil && !l.changelog.derivedKey
	if unseen && (l.owns == nil || l.owns(c.row.Key)) {
		l.put(table.Row{Key: c.row.Key, Time: at}) // so that a miss says deleted
	}
	gone := l.remove(c.id, old, c.order, at)
	if c.op == opDelete {
		l.bequeath(c, gone.raw)
	}
}

// deleteKey ends every row that has a key of the table. Rows that are versions stay as history.
func (l *ledger) deleteKey(c *change) {
	key, at := c.row.Key, l.deletedAt(c, entry{})
	slot := l.slotOf(entry{key: key})
	for top := l.topSharer(slot); top.id != nil; top = l.topSharer(slot) {
		l.remove(top.id, l.entry(top.id), c.order, at)
	}
	for _, id := range [][]byte{c.id, joinID(ofTableKey, key, &l.arena)} {
		if old := l.entry(id); !old.moves && bytes.Equal(old.key, key) {
			l.remove(id, old, c.order, at)
		}
	}
	l.put(table.Row{Key: key, Time: at})
}

// remove ends a row, and returns its entry. That keeps the row's values for a while.
func (l *ledger) remove(id []byte, old entry, o order, at event.Time) entry {
	gone := entry{exists: true, order: o, time: at, raw: l.rawOf(old), contested: old.contested && (l.changelog.versioning == byColumn || id[0] == ofIDColumn)}
	if old.isPlaced() {
		l.leave(id, old, o, at)
	}
	l.store(id, gone)
	return gone
}

// applyLate takes a change that was read after a later one of its row, which has
// since moved to another partition. It can add only history.
func (l *ledger) applyLate(c *change, newest entry) {
	old := decodeEntry(l.note(lateNote, c.id))
	next := entry{exists: true, order: c.order, time: l.deletedAt(c, old), raw: old.raw}
	switch {
	case c.op == opDelete:
		l.bequeath(c, old.raw)
	case c.op == opTombstone && old.exists && !old.live, c.op < opDelete && !l.complete(c, old):
		return
	case c.op < opDelete:
		next = l.entryOf(c)
	}
	l.w.SetPassingNote(l.name(lateNote, c.id), l.arena.Keep(next.appendTo(l.arena.Tail())))
	if l.changelog.versioning == unversioned || next.moves || old.moves || next.time >= newest.time {
		return
	}
	if old.key != nil && !bytes.Equal(old.key, next.key) {
		l.putLate(old, table.Row{Time: next.time})
	}
	if next.key != nil && !bytes.Equal(next.key, newest.key) {
		l.putLate(next, table.Row{Time: newest.time})
	}
	if next.key != nil {
		l.putLate(next, table.Row{JSON: next.json, Time: next.time, Until: next.until})
	}
}

func (l *ledger) putLate(e entry, row table.Row) {
	row.Key, row.Origin = e.key, l.originOf(e.order, len(row.JSON) == 0, e.shares)
	l.put(row)
	if e.shares {
		l.showTop(e)
	}
}
