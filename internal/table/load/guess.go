package load

import (
	"bytes"
	"encoding/binary"
	"errors"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/format/intake"
)

// This file checks a guessed identity against the changes so far.

const primaryKeyAdvice = "; set primary_key to the columns that identify a row in the database"

var (
	errSharedID   = errors.New("several rows have this id, and the change does not say which of them it is about" + primaryKeyAdvice)
	errWhichRow   = errors.New("several rows have this key, and the change does not say which of them it is about" + primaryKeyAdvice)
	errNoKeyGiven = errors.New("this delete names its row by other columns than the table's key" + primaryKeyAdvice)
)

// settleMixed finds a row under its other identity, where only some messages have keys.
func (l *ledger) settleMixed(c *change) {
	if c.id == nil || c.op == opTombstone {
		return
	}
	l.state.see(c.identity)
	if !l.state.Keyed || !l.state.Guessed || l.entry(c.id).live {
		return
	}
	if c.basis() == ofPrimaryKey {
		if guess := l.rows.guessFrom(c.raw, &l.arena); guess.id != nil && l.entry(guess.id).live {
			c.identity = guess
		}
		return
	}
	id := joinID(ofPrimaryKey, c.id[1:], &l.arena)
	if keyed := l.entry(id); keyed.live && bytes.Equal(l.rows.guessFrom(l.rawOf(keyed), &l.arena).id, c.id) {
		c.id, c.formerID = id, nil
	}
}

// settleBareKey stops going by a message key once two rows have shared it, as they do
// where a producer keys its messages by tenant or by table.
func (l *ledger) settleBareKey(c *change) {
	if !c.bare {
		return
	}
	old := l.entry(c.id)
	if !old.contested && !l.isAboutAnotherID(c, old) {
		return
	}
	if !old.contested {
		l.refile(c.id, old)
		l.store(c.id, entry{order: old.order, contested: true})
	}
	if guess := l.rows.guessFrom(c.raw, &l.arena); guess.id != nil {
		c.identity = guess
	}
}

// isAboutAnotherID reports whether a change's id column shows that it is not about an entry's row.
// An update shows nothing, since it may change that column.
func (l *ledger) isAboutAnotherID(c *change, old entry) bool {
	if !old.live || c.op == opUpdate || c.order.Partition != old.order.Partition || l.isReplay(c, old) {
		return false
	}
	id := event.Member(c.raw, idColumn)
	oldID := event.Member(l.rawOf(old), idColumn)
	if c.op == opDelete && isBlank(id) {
		return false
	}
	return !event.IsNull(id) && !event.IsNull(oldID) && !bytes.Equal(event.Text(id), event.Text(oldID))
}

// refile stores a row's entry under the identity that its columns suggest.
func (l *ledger) refile(id []byte, e entry) {
	e.raw, e.json, e.inTable = l.rawOf(e), l.jsonOf(e), false
	guess := l.rows.guessFrom(e.raw, &l.arena)
	if guess.id == nil {
		return
	}
	if e.key != nil && e.shares {
		l.removeSharer(l.slotOf(e), id)
	}
	e.shares, e.moves = !guess.isKey, !guess.isKey && l.changelog.versioning == byColumn
	l.store(guess.id, e)
	if e.key != nil && e.shares {
		l.addSharer(l.slotOf(e), sharer{guess.id, e.order})
		l.setNote(lastIDNote, e.key, guess.id)
	}
}

// isReplay reports whether a change is older than its row's last, so that a connector
// has sent it again. Where a column dates the rows, they may come in any order of time.
func (l *ledger) isReplay(c *change, old entry) bool {
	earlier := func(a, b int64) bool { return a != 0 && a < b }
	return earlier(c.order.Position, old.order.Position) || l.changelog.versioning != byColumn && earlier(c.order.Committed, old.order.Committed)
}

// settleGuess corrects a change's identity, or says why it cannot be known.
func (l *ledger) settleGuess(c *change) error {
	switch {
	case c.op == opTombstone:
		l.settleTombstone(c)
	case c.id == nil:
		if c.op == opDelete && l.hasOtherColumns(c.raw) {
			return errNoKeyGiven
		}
	case c.basis() == ofIDColumn:
		return l.settleID(c)
	case c.basis() == ofTableKey:
		return l.settleKey(c)
	}
	return nil
}

// settleTombstone lets a tombstone name, by the table's key, a row that came with no message key.
func (l *ledger) settleTombstone(c *change) {
	if l.entry(c.id).exists {
		return
	}
	key := c.id[1:]
	if id := joinID(ofTableKey, key, &l.arena); l.entry(id).exists {
		c.id = id
	} else if id := l.note(lastIDNote, key); id != nil {
		c.id = id
	}
}

func (l *ledger) settleID(c *change) error {
	old := l.entry(c.id)
	if c.op == opDelete && !old.live && string(c.id[1:]) == "0" {
		l.deleteLastWithKey(c) // the zero only fills a column that was not logged
		return nil
	}
	elsewhere := old.isPlaced() && c.row.Key != nil && (!bytes.Equal(old.key, c.row.Key) || old.moves && old.time != c.row.Time)
	another := elsewhere && !l.isReplay(c, old) && (c.op == opCreate || c.op == opSnapshot && old.snapshot)
	if !another && !old.contested {
		return nil
	}
	// Two rows have this id, so it is no primary key. The later ones go by the table's key.
	old.contested = true
	l.store(c.id, old)
	byKey := l.rows.guessByKey(c.raw, &l.arena)
	if byKey.id == nil {
		byKey = identity{id: joinID(ofTableKey, c.row.Key, &l.arena), isKey: true}
	}
	switch {
	case !elsewhere && old.isPlaced() && (c.row.Key != nil || !l.entry(byKey.id).live):
		return nil
	case byKey.id == nil, c.op >= opUpdate && !l.entry(byKey.id).exists:
		return errSharedID
	}
	c.identity, c.formerID = byKey, nil
	return l.settleKey(c)
}

// deleteLastWithKey is for a delete that shows the table's key to be the primary key after all.
func (l *ledger) deleteLastWithKey(c *change) bool {
	if c.row.Key == nil {
		return false
	}
	id := l.note(lastIDNote, c.row.Key)
	if id != nil {
		c.identity = identity{id: id}
	}
	return id != nil
}

func (l *ledger) settleKey(c *change) error {
	old := l.entry(c.id)
	if c.op == opDelete {
		if l.hasBlankKey(c.raw) && l.hasOtherColumns(c.raw) && !bytes.Equal(c.raw, l.rawOf(old)) {
			return errNoKeyGiven
		}
		if !old.live && l.deleteLastWithKey(c) {
			return nil
		}
	}
	if old.live && !old.contested && l.addsRow(c, old) && !bytes.Equal(c.raw, l.rawOf(old)) {
		old = l.contest(c.id, old)
	}
	if l.changelog.versioning == byColumn {
		return l.settleVersion(c, old)
	}
	if old.contested && c.op == opDelete && l.hasOtherColumns(c.raw) {
		return errWhichRow
	}
	return nil
}

// addsRow reports whether a change may be a second row with an entry's key, and not the same row again.
func (l *ledger) addsRow(c *change, old entry) bool {
	adds := c.op == opCreate || c.op == opSnapshot && old.snapshot
	if !adds || l.changelog.versioning == byColumn {
		return adds
	}
	newSnapshot := c.op == opSnapshot && c.order.Position != old.order.Position
	return !newSnapshot && !l.isReplay(c, old) && !l.rows.isKeyColumn(idColumn)
}

// contest records that a second row has been created with a key. If their times
// are a column, each version of that key is a row of the database from now on.
func (l *ledger) contest(id []byte, e entry) entry {
	if l.changelog.versioning == byColumn && e.key != nil {
		version := e
		version.raw = l.rawOf(e)
		version.json = l.jsonOf(e)
		version.inTable, version.shares, version.moves = false, true, true
		l.store(l.versionID(id, e.time), version)
		l.addSharer(l.slotOf(version), sharer{l.versionID(id, e.time), e.order})
	}
	e.contested = true
	l.store(id, e)
	return e
}

func (l *ledger) versionID(id []byte, at event.Time) []byte {
	built := append(append(l.arena.Tail(), ofVersion), id[1:]...)
	return l.arena.Keep(binary.BigEndian.AppendUint64(built, uint64(at)))
}

func (l *ledger) settleVersion(c *change, old entry) error {
	if c.formerID != nil && c.formerAt != event.NoTime && l.entry(c.formerID).contested {
		c.formerID = l.versionID(c.formerID, c.formerAt)
	}
	if !old.contested {
		return nil
	}
	at := c.row.Time
	if c.partial {
		at = l.rows.timeIn(c.raw, c.record)
	}
	if c.op == opDelete && at == event.NoTime && !l.hasOtherColumns(c.raw) {
		return nil // the key is all that names the row, so all its versions end
	}
	c.identity = identity{id: l.versionID(c.id, at)}
	named := c.op <= opCreate || c.formerAt != event.NoTime || l.entry(c.id).exists
	if !named {
		return errWhichRow
	}
	return nil
}

// hasBlankKey reports whether a delete's key may be only filling.
func (l *ledger) hasBlankKey(row []byte) bool {
	for _, column := range l.rows.key {
		if !isBlank(column.In(row)) {
			return false
		}
	}
	return true
}

// hasOtherColumns reports whether a delete has more than filling beside the table's key.
func (l *ledger) hasOtherColumns(row []byte) bool {
	for name, value := range event.Members(row) {
		if !isBlank(value) && !l.rows.isKeyColumn(string(event.Text(name))) {
			return true
		}
	}
	return false
}

// isBlank reports whether a value is what Debezium gives a column that was not logged.
func isBlank(value []byte) bool {
	switch string(value) {
	case "", "null", "false", `""`, "[]", "{}":
		return true
	}
	if event.IsNumber(value) {
		return len(bytes.Trim(value, "0.")) == 0
	}
	at, err := anyTime.Parse(value)
	return err == nil && intake.IsZeroSomewhere(at)
}

var anyTime, _ = eventtime.NewParser("", nil) // a known format
