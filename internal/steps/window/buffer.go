package window

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"runtime"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/data/event"
)

// buffer is what each key has added to one window since the last commit. It is a
// hash table with no pointers, over rows that lie end to end:
//
//	key, label, room(4), partial, and what is left of the room
//
// where key, label and partial each follow their length. A row whose events have
// all been undone has an empty partial.
type buffer struct {
	span
	seed  maphash.Seed
	slots []uint64 // hash<<32 | the row's place, or 0; at most half are taken
	rows  []byte
	count int

	// Once the window is closing, it gains no rows, and order has those that are
	// still to be emitted.
	closing bool
	order   []uint32
}

type row struct{ key, label, partial, room []byte }

const (
	// spareRoom lets a partial grow a little without moving its row.
	spareRoom = 3
	// warmed is how many rows are fetched together, so that their cache misses overlap.
	warmed = 16
)

func newBuffer(w span) *buffer {
	return &buffer{span: w, seed: maphash.MakeSeed(), slots: make([]uint64, 8), rows: []byte{0}} // no row is at place 0
}

// storedBytes is about what the rows will take in the store's cache, as a bucket
// and a timer each.
func (b *buffer) storedBytes() int64 {
	const entriesBytes = 280
	return int64(b.count*entriesBytes + 2*(len(b.rows)-1))
}

func (b *buffer) key(place uint32) []byte {
	key, _, _ := event.CutSized(b.rows[place:])
	return key
}

func (b *buffer) row(place uint32) (r row) {
	var rest []byte
	r.key, rest, _ = event.CutSized(b.rows[place:])
	r.label, rest, _ = event.CutSized(rest)
	end := 4 + binary.LittleEndian.Uint32(rest)
	r.room = rest[4:end:end]
	r.partial, _, _ = event.CutSized(r.room)
	return r
}

// find returns the place of a key's row or 0, and the slot that has or would have it.
func (b *buffer) find(key []byte) (place uint32, slot *uint64, hash uint32) {
	hash = uint32(maphash.Bytes(b.seed, key))
	mask := uint32(len(b.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot = &b.slots[i]
		if *slot == 0 || uint32(*slot>>32) == hash && bytes.Equal(b.key(uint32(*slot)), key) {
			return uint32(*slot), slot, hash
		}
	}
}

// warm fetches the slots and rows for the held events from e on, whose notes start
// with their keys.
func (b *buffer) warm(e *event.Event) {
	var room [warmed]uint32
	hashes := room[:0]
	mask := uint32(len(b.slots) - 1)
	for tried := 0; e != nil && tried < warmed; e, tried = e.Next(), tried+1 {
		key, _, _ := event.CutSized(e.Note)
		hashes = append(hashes, uint32(maphash.Bytes(b.seed, key)))
	}
	for i, hash := range hashes {
		hashes[i] = uint32(b.slots[hash&mask])
	}
	b.touch(hashes)
}

func (b *buffer) touch(places []uint32) {
	var sum byte
	for _, place := range places {
		sum += b.rows[place]
	}
	runtime.KeepAlive(sum)
}

// add appends a row and points a slot from find at it. That slot is then stale.
func (b *buffer) add(slot *uint64, hash uint32, key, label, partial []byte) {
	if *slot == 0 {
		b.count++
	}
	*slot = uint64(hash)<<32 | uint64(len(b.rows))
	b.rows = append(event.AppendSized(event.AppendSized(b.rows, key), label), 0, 0, 0, 0)
	start := len(b.rows)
	b.rows = append(event.AppendSized(b.rows, partial), make([]byte, spareRoom+len(partial)/4)...)
	binary.LittleEndian.PutUint32(b.rows[start-4:], uint32(len(b.rows)-start))
	if 2*b.count > len(b.slots) {
		b.grow()
	}
}

// update replaces the partial of the row that a slot from find points at.
func (b *buffer) update(slot *uint64, partial []byte) {
	var size [binary.MaxVarintLen64]byte
	needed := binary.PutUvarint(size[:], uint64(len(partial))) + len(partial)
	r := b.row(uint32(*slot))
	if needed <= len(r.room) {
		event.AppendSized(r.room[:0], partial)
	} else {
		b.add(slot, uint32(*slot>>32), r.key, r.label, partial)
	}
}

func (b *buffer) grow() {
	old := b.slots
	b.slots = make([]uint64, 2*len(old))
	mask := uint32(len(b.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := uint32(slot>>32) & mask
		for b.slots[i] != 0 {
			i = (i + 1) & mask
		}
		b.slots[i] = slot
	}
}

// close puts the rows in order of their keys.
func (b *buffer) close() {
	if b.closing {
		return
	}
	b.closing = true
	b.order = make([]uint32, 0, b.count)
	for _, slot := range b.slots {
		if slot != 0 {
			b.order = append(b.order, uint32(slot))
		}
	}
	keysort.Sort(b.order, b.key)
}

// first returns the first row in order.
func (b *buffer) first() row {
	if len(b.order)%warmed == 0 {
		b.touch(b.order[:warmed])
	}
	return b.row(b.order[0])
}
