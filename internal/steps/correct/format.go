package correct

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// All state has an event's id for its key, so it follows that to another task. A record is
// under the piece that is its input's name, and timers have that name in their tags. A record that
// expires is instead the payload of its timer, so that it is written and let go in sequence.
// The piece then points to that. Only truncates are local state; see truncate.go.
//
//	pointer version, expiry(8)
//	record  version, revision, expiry(8), gate plus one, since(8) and deadline(8) if there is a gate,
//	        source, lookups, cause, and then the results
//	result  fate, revision, place, how many bytes it shares with the source, the rest of it
//	lookup  slot(8), and as a field: answer(8), way(4), form, time(8) and max age if the form has them, key
//	truncate version, and the event as stored
//	cause   the wall time(8), how the answer changed, the way(4), the key, and the first result before that
//
// Numbers with no size are varints, and the other parts are fields of package wire.
const (
	formatVersion = 1

	// indexQueue is never due. It serves as a sorted index: a lookup's slot is the time, its place
	// in the record starts the tag, and the rest of it is the payload.
	indexQueue  = 'i'
	expiryQueue = 'e'
	// firstGateQueue and those after it have the deadlines at each gate, with the wall time(8) at which the wait began.
	firstGateQueue = 0x80
)

var errDamaged = errors.New("a kept event is damaged; restore the state from a copy, or start it afresh with --reset correct")

// record is all that is kept for an id.
type record struct {
	source   []byte // the event before the steps, as stored
	lookups  []byte
	revision uint64
	results  []result
	expires  event.Time // NoTime if only a delete ends it
	cause    []byte     // of the last revision

	// While the event waits at a gate, results and revision are those of the event that it replaces.
	gate            int
	since, deadline event.Time // the first is on the wall clock
}

// result is one event that has come of the source, and stands.
type result struct {
	fate     fate
	revision uint64 // that it left with
	place    []byte
	event    []byte // as stored, with no revision
}

type fate byte

const (
	written fate = iota // its place is an output
	onward              // its place is the branch in which it goes on to steps with state
	failed              // its place is the name of a link, after its length, and the error
)

func (r *record) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, formatVersion), r.revision)
	dst = wire.AppendFixed(dst, r.expires)
	dst = binary.AppendUvarint(dst, uint64(r.gate+1))
	if r.gate != noGate {
		dst = wire.AppendFixed(wire.AppendFixed(dst, r.since), r.deadline)
	}
	dst = wire.AppendField(wire.AppendField(wire.AppendField(dst, r.source), r.lookups), r.cause)
	for i := range r.results {
		made := &r.results[i]
		dst = binary.AppendUvarint(append(dst, byte(made.fate)), made.revision)
		dst = appendAgainst(wire.AppendField(dst, made.place), r.source, made.event)
	}
	return dst
}

// appendAgainst appends an event that mostly starts as another does.
func appendAgainst(dst, source, stored []byte) []byte {
	shared := sharedBytes(source, stored)
	return event.AppendSized(binary.AppendUvarint(dst, uint64(shared)), stored[shared:])
}

func cutAgainst(data, source []byte, arena *event.Arena) (stored, rest []byte, ok bool) {
	shared, rest := wire.CutUvarint(data)
	own, rest, ok := event.CutSized(rest)
	if !ok || shared > uint64(len(source)) {
		return nil, nil, false
	}
	return arena.Keep(append(append(arena.Tail(), source[:shared]...), own...)), rest, true
}

func sharedBytes(a, b []byte) (count int) {
	const wordBytes = 8
	size := min(len(a), len(b))
	for ; count+wordBytes <= size; count += wordBytes {
		if differs := binary.LittleEndian.Uint64(a[count:]) ^ binary.LittleEndian.Uint64(b[count:]); differs != 0 {
			return count + bits.TrailingZeros64(differs)/8
		}
	}
	for count < size && a[count] == b[count] {
		count++
	}
	return count
}

const pointerBytes = 1 + wire.Int64Bytes

func appendPointer(dst []byte, expires event.Time) []byte {
	return wire.AppendFixed(append(dst, formatVersion), expires)
}

// readHead is read for all but the results, which it returns.
func (r *record) readHead(stored []byte) (results []byte) {
	*r = record{results: r.results[:0]}
	var gate uint64
	r.revision, stored = wire.CutUvarint(stored[1:])
	r.expires, stored = cutTime(stored)
	gate, stored = wire.CutUvarint(stored)
	r.gate = int(min(gate, maxGates)) - 1
	if r.gate != noGate {
		r.since, stored = cutTime(stored)
		r.deadline, stored = cutTime(stored)
	}
	r.source, stored = wire.CutField(stored)
	r.lookups, stored = wire.CutField(stored)
	r.cause, stored = wire.CutField(stored)
	return stored
}

// read makes r a stored record, to which it then points. The results' events go in the arena.
func (r *record) read(stored []byte, arena *event.Arena) error {
	if len(stored) == 0 {
		return errDamaged
	}
	if err := wire.CheckVersion("a kept event", stored[0], formatVersion); err != nil {
		return err
	}
	stored = r.readHead(stored)
	ok := r.source != nil
	for ok && len(stored) > 0 {
		made := result{fate: fate(stored[0])}
		made.revision, stored = wire.CutUvarint(stored[1:])
		made.place, stored = wire.CutField(stored)
		made.event, stored, ok = cutAgainst(stored, r.source, arena)
		ok = ok && made.fate <= failed
		r.results = append(r.results, made)
	}
	if !ok {
		return errDamaged
	}
	return nil
}

func cutTime(stored []byte) (at event.Time, rest []byte) {
	if len(stored) < wire.Int64Bytes {
		return event.NoTime, nil
	}
	return wire.ReadFixed[event.Time](stored), stored[wire.Int64Bytes:]
}
