package load

import (
	"cmp"
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// A feed's notes in its table are named by one of these and then a key. They are
// part of the stored format.
const (
	entryNote      = 'e' // by identity: an entry
	sharerNote     = 's' // by slot and node: a sharer
	linkNote       = 'n' // by identity and slot: a sharer's neighbours
	lateNote       = 'l' // by identity: the entry of changes that were read after later ones
	lastIDNote     = 'i' // by table key: the guessed identity that was last given it
	lastDeleteNote = 'd' // by partition: an entry whose key is the identity that was deleted
	handoverNote   = 'h' // by old and new identity: the row whose primary key changed
	unshownNote    = 'u' // by table key: its top sharer may not be the table's latest row
	queueNote      = 'q' // by identity: the bounds of its waiting changes
	waitingNote    = 'w' // by identity and number: a waiting change

	toRowNote     = 'r' // by message key: the key of its row
	toMessageNote = 'm' // by table key: the key of its message
	tombstoneNote = 't' // by message key: its tombstone's origin and time
)

// order places a change among those of other partitions. A zero is unknown.
type order struct {
	Committed int64 `json:"committed,omitempty"` // by the database's clock, in Unix milliseconds
	Position  int64 `json:"position,omitempty"`  // in the database's log
	Timestamp int64 `json:"timestamp,omitempty"` // of the record, in Unix milliseconds
	Number    int64 `json:"number"`              // in the order that changes were read
	Partition int32 `json:"partition"`
}

// precedes reports whether a change is certain to have been made before one of
// another partition.
func (o order) precedes(other order) bool {
	known := func(a, b int64) int {
		if a == 0 || b == 0 {
			return 0
		}
		return cmp.Compare(a, b)
	}
	sign := cmp.Or(known(o.Committed, other.Committed), known(o.Position, other.Position), known(o.Timestamp, other.Timestamp))
	return o.Partition != other.Partition && sign < 0
}

// isBefore is precedes for any two changes.
func (o order) isBefore(other order) bool {
	return o.Partition == other.Partition && o.Number < other.Number || o.precedes(other)
}

// compare is a total order, which agrees with precedes where both changes say as much.
func (o order) compare(other order) int {
	return cmp.Or(cmp.Compare(o.Committed, other.Committed), cmp.Compare(o.Position, other.Position),
		cmp.Compare(o.Timestamp, other.Timestamp), cmp.Compare(o.Number, other.Number))
}

// origin settles versions of one time. The delete and the create of a change of
// primary key have one place in the log, and the create must win. With
// byPosition, that place decides even within a partition, whose changes to
// different rows are not always applied in order.
func (o order) origin(deleted, byPosition bool) table.Origin {
	clock := 2 * cmp.Or(o.Position, o.Timestamp)
	if !deleted {
		clock++
	}
	if byPosition {
		const firstUnused, unused = 1 << 19, 1<<19 - 1 // numbers that no partition has
		return table.NewOrigin(firstUnused+int32(o.Number%unused), clock)
	}
	return table.NewOrigin(o.Partition, clock)
}

func (o order) appendTo(dst []byte) []byte {
	return appendNumbers(dst, o.Committed, o.Position, o.Timestamp, o.Number, int64(o.Partition))
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// noteReader takes a note apart. The table has checked that it is as it was written.
type noteReader []byte

func (r *noteReader) number() (n int64) {
	n, *r = wire.CutVarint(*r)
	return n
}

func (r *noteReader) bytes() (part []byte) {
	part, *r, _ = event.CutSized(*r)
	return part
}

func (r *noteReader) order() order {
	return order{r.number(), r.number(), r.number(), r.number(), int32(r.number())}
}

// entry is what the ledger knows of one of the database's rows.
type entry struct {
	exists bool
	order  order // of its last change

	live bool // the database has the row
	// key is nil unless the row has a place in the table.
	key         []byte
	time, until event.Time
	since       event.Time // when it got that key

	// raw is the database's row, and json the table's, which is empty for a delete.
	// Neither is stored if inTable says that both are the latest row of key.
	raw, json []byte
	inTable   bool

	shares    bool // other rows may have its key
	moves     bool // it is one version, wherever its time puts it, and leaves no history
	snapshot  bool // its last change was part of a snapshot
	contested bool // its identity is a guess, and two rows were created with that
}

func (e *entry) isPlaced() bool { return e.live && e.key != nil }

// flags lists the bits of the stored form, from the least.
func (e *entry) flags(hasKey, jsonIsRaw *bool) [8]*bool {
	return [8]*bool{&e.live, &e.inTable, &e.shares, &e.moves, &e.snapshot, &e.contested, hasKey, jsonIsRaw}
}

func (e *entry) appendTo(dst []byte) []byte {
	hasKey := e.key != nil
	jsonIsRaw := string(e.json) == string(e.raw)
	var bits byte
	for i, flag := range e.flags(&hasKey, &jsonIsRaw) {
		if *flag {
			bits |= 1 << i
		}
	}
	dst = e.order.appendTo(append(dst, bits))
	dst = event.AppendSized(appendNumbers(dst, int64(e.time), int64(e.until), int64(e.time-e.since)), e.key)
	if e.inTable {
		return dst
	}
	dst = event.AppendSized(dst, e.raw)
	if jsonIsRaw {
		return dst
	}
	return append(dst, e.json...)
}

func decodeEntry(note []byte) (e entry) {
	if note == nil {
		return e
	}
	var hasKey, jsonIsRaw bool
	for i, flag := range e.flags(&hasKey, &jsonIsRaw) {
		*flag = note[0]&(1<<i) != 0
	}
	r := noteReader(note[1:])
	e.exists = true
	e.order = r.order()
	e.time = event.Time(r.number())
	e.until = event.Time(r.number())
	e.since = e.time - event.Time(r.number())
	if key := r.bytes(); hasKey {
		e.key = key
	}
	e.raw = r.bytes()
	e.json = r
	if jsonIsRaw {
		e.json = e.raw
	}
	return e
}

// notebook reads and writes a feed's notes.
type notebook struct {
	w     *table.Writer
	arena event.Arena
}

func (n *notebook) name(kind byte, key []byte) []byte {
	return n.arena.Keep(append(append(n.arena.Tail(), kind), key...))
}

func (n *notebook) note(kind byte, key []byte) []byte { return n.w.Note(n.name(kind, key), &n.arena) }

func (n *notebook) setNote(kind byte, key, value []byte) { n.w.SetNote(n.name(kind, key), value) }
