package load

import (
	"bytes"
	"cmp"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// aliases lets a tombstone, which has only a message's key, find a row whose key
// is a field of the value. It notes the two keys, both ways, only where they
// differ, so a topic that is keyed as its table is costs nothing. A key with no
// alias stands for itself.
type aliases struct {
	notebook
	err error
}

// resolve learns from a job's rows and gives its tombstones their rows' keys. A
// tombstone whose row now belongs to another message is left with no key.
func (a *aliases) resolve(job *rowJob, w *table.Writer) error {
	if !w.HasNotes() && !job.differs() {
		return nil
	}
	a.w, a.err = w, nil
	for _, l := range job.links {
		a.arena.Reset()
		switch row := job.rows[l.index]; {
		case l.tombstone:
			job.rows[l.index].Key = bytes.Clone(a.bury(l.key, row))
		case !row.Deleted:
			if tombstone, later := a.pair(l.key, row); later {
				job.rows = append(job.rows, tombstone)
			}
		}
	}
	job.keep(func([]byte) bool { return true }) // drops the tombstones that lost their keys
	return a.err
}

// pair notes that a message wrote a row. If its tombstone has been read already,
// and is later, it returns that with the row's key.
func (a *aliases) pair(message []byte, row table.Row) (tombstone table.Row, later bool) {
	if row.Origin != 0 && !bytes.Equal(message, row.Key) {
		tombstone = a.tombstoneOf(message)
		if !row.Origin.Supersedes(tombstone.Origin) {
			tombstone.Key = row.Key
			return tombstone, true
		}
	}
	if _, origin := a.get(toRowNote, message); row.Origin.Supersedes(origin) {
		a.setNote(tombstoneNote, message, nil)
		a.set(toRowNote, message, row.Key, row.Origin)
		a.set(toMessageNote, row.Key, message, 0)
	}
	return table.Row{}, false
}

// bury forgets a message, unless it has written since, and returns the key of its row or nil.
func (a *aliases) bury(message []byte, tombstone table.Row) []byte {
	row, origin := a.get(toRowNote, message)
	latest := tombstone.Origin.Supersedes(origin)
	if latest && tombstone.Origin != 0 && tombstone.Origin.Supersedes(a.tombstoneOf(message).Origin) {
		a.w.SetPassingNote(a.name(tombstoneNote, message), appendNumbers(nil, int64(tombstone.Origin), int64(tombstone.Time)))
	}
	if latest {
		a.set(toRowNote, message, message, 0)
	}
	if !bytes.Equal(a.messageOf(row), message) {
		return nil
	}
	if latest {
		a.set(toMessageNote, row, row, 0)
	}
	return row
}

// tombstoneOf returns a message key's last tombstone, which another partition may
// have given before its row. Until there are aliases, those are in the table.
func (a *aliases) tombstoneOf(message []byte) table.Row {
	if r := noteReader(a.note(tombstoneNote, message)); r != nil {
		return table.Row{Origin: table.Origin(r.number()), Time: event.Time(r.number()), Deleted: true}
	}
	if a.note(toRowNote, message) != nil || a.note(toMessageNote, message) != nil {
		return table.Row{}
	}
	latest, err := a.w.Latest(message, &a.arena)
	a.err = cmp.Or(a.err, err)
	if !latest.Deleted {
		return table.Row{}
	}
	return latest
}

func (a *aliases) messageOf(row []byte) []byte {
	message, _ := a.get(toMessageNote, row)
	return message
}

func (a *aliases) get(direction byte, from []byte) (to []byte, origin table.Origin) {
	r := noteReader(a.note(direction, from))
	if r == nil {
		return from, 0
	}
	origin = table.Origin(r.number())
	return r, origin
}

func (a *aliases) set(direction byte, from, to []byte, origin table.Origin) {
	var value []byte
	if !bytes.Equal(from, to) {
		value = a.arena.Keep(append(appendNumbers(a.arena.Tail(), int64(origin)), to...))
	}
	a.setNote(direction, from, value)
}
