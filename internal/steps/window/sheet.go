package window

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"runtime"

	"example.com/garnish/internal/base/keysort"
	"example.com/garnish/internal/data/event"
)

// sheet is what each key has added to one window since the last commit. It is a
// hash table with no pointers, over rows that lie end to end:
//
//	key, fields, room(4), partial, and what is left of the room
//
// where key, fields and partial each follow their length. A row whose events have
// all been undone has an empty partial.
type sheet struct {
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

type row struct{ key, fields, partial, room []byte }

const (
	// spareRoom lets a partial grow a little without moving its row.
	spareRoom = 3
	// warmed is how many rows are fetched together, so that their cache misses overlap.
	warmed = 16
)

func newSheet(w span) *sheet {
	return &sheet{span: w, seed: maphash.MakeSeed(), slots: make([]uint64, 8), rows: []byte{0}} // no row is at place 0
}

// storedBytes is about what the rows will take in the store's cache, as a bucket
// and a timer each.
func (s *sheet) storedBytes() int64 {
	const entriesBytes = 280
	return int64(s.count*entriesBytes + 2*(len(s.rows)-1))
}

func (s *sheet) key(place uint32) []byte {
	key, _, _ := event.CutSized(s.rows[place:])
	return key
}

func (s *sheet) row(place uint32) (r row) {
	var rest []byte
	r.key, rest, _ = event.CutSized(s.rows[place:])
	r.fields, rest, _ = event.CutSized(rest)
	end := 4 + binary.LittleEndian.Uint32(rest)
	r.room = rest[4:end:end]
	r.partial, _, _ = event.CutSized(r.room)
	return r
}

// find returns the place of a key's row or 0, and the slot that has or would have it.
func (s *sheet) find(key []byte) (place uint32, slot *uint64, hash uint32) {
	hash = uint32(maphash.Bytes(s.seed, key))
	mask := uint32(len(s.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot = &s.slots[i]
		if *slot == 0 || uint32(*slot>>32) == hash && bytes.Equal(s.key(uint32(*slot)), key) {
			return uint32(*slot), slot, hash
		}
	}
}

// warm fetches the slots and rows for the held events from e on, whose notes start
// with their keys.
func (s *sheet) warm(e *event.Event) {
	var room [warmed]uint32
	hashes := room[:0]
	mask := uint32(len(s.slots) - 1)
	for tried := 0; e != nil && tried < warmed; e, tried = e.Next(), tried+1 {
		key, _, _ := event.CutSized(e.Note)
		hashes = append(hashes, uint32(maphash.Bytes(s.seed, key)))
	}
	for i, hash := range hashes {
		hashes[i] = uint32(s.slots[hash&mask])
	}
	s.touch(hashes)
}

func (s *sheet) touch(places []uint32) {
	var sum byte
	for _, place := range places {
		sum += s.rows[place]
	}
	runtime.KeepAlive(sum)
}

// add appends a row and points a slot from find at it. That slot is then stale.
func (s *sheet) add(slot *uint64, hash uint32, key, fields, partial []byte) {
	if *slot == 0 {
		s.count++
	}
	*slot = uint64(hash)<<32 | uint64(len(s.rows))
	s.rows = append(event.AppendSized(event.AppendSized(s.rows, key), fields), 0, 0, 0, 0)
	start := len(s.rows)
	s.rows = append(event.AppendSized(s.rows, partial), make([]byte, spareRoom+len(partial)/4)...)
	binary.LittleEndian.PutUint32(s.rows[start-4:], uint32(len(s.rows)-start))
	if 2*s.count > len(s.slots) {
		s.grow()
	}
}

// update replaces the partial of the row that a slot from find points at.
func (s *sheet) update(slot *uint64, partial []byte) {
	var size [binary.MaxVarintLen64]byte
	if r := s.row(uint32(*slot)); binary.PutUvarint(size[:], uint64(len(partial)))+len(partial) <= len(r.room) {
		event.AppendSized(r.room[:0], partial)
	} else {
		s.add(slot, uint32(*slot>>32), r.key, r.fields, partial)
	}
}

func (s *sheet) grow() {
	old := s.slots
	s.slots = make([]uint64, 2*len(old))
	mask := uint32(len(s.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := uint32(slot>>32) & mask
		for s.slots[i] != 0 {
			i = (i + 1) & mask
		}
		s.slots[i] = slot
	}
}

// close puts the rows in order of their keys.
func (s *sheet) close() {
	if s.closing {
		return
	}
	s.closing = true
	s.order = make([]uint32, 0, s.count)
	for _, slot := range s.slots {
		if slot != 0 {
			s.order = append(s.order, uint32(slot))
		}
	}
	keysort.Sort(s.order, s.key)
}

// first returns the first row in order.
func (s *sheet) first() row {
	if len(s.order)%warmed == 0 {
		s.touch(s.order[:warmed])
	}
	return s.row(s.order[0])
}
