package call

import (
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// The queue is the step's local state. A piece is an entry's number as 8 bytes, big-endian.
// Its value is the version, a byte that is 1 if it came with the entry before it, the watermark and
// the horizon as 8 bytes each, the body after its length, and the stored event.
const (
	entryVersion   = 1
	entryHeadBytes = 2 + 8 + 8
)

type entry struct {
	follows            bool // it came in the same unit of work as the one before it
	watermark, horizon event.Time
	body               []byte // empty if the step skips the event
	event              []byte
}

// queue holds the entries from first up to end.
type queue struct {
	store   *state.Store
	entries *state.Local
	extent
	scratch []byte
}

type extent struct {
	first, end uint64
	bytes      int
}

func openQueue(store *state.Store, space *state.Space) (*queue, error) {
	q := &queue{store: store, entries: space.Local()}
	for piece, value := range q.entries.Pieces(nil) {
		if len(value) > 0 && value[0] > entryVersion {
			return nil, fmt.Errorf("its events are in format %d, and this version of Garnish reads up to %d; upgrade it", value[0], entryVersion)
		}
		if len(piece) != 8 || len(value) < entryHeadBytes {
			return nil, errors.New("its state is damaged, or is that of another kind of step; discard it with --reset")
		}
		if q.len() == 0 {
			q.first = binary.BigEndian.Uint64(piece)
		}
		q.end = binary.BigEndian.Uint64(piece) + 1
		q.bytes += len(value)
	}
	return q, store.Err()
}

func pieceOf(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

func (q *queue) len() int { return int(q.end - q.first) }

// noteChange comes before each change of the extent.
func (q *queue) noteChange() {
	before := q.extent
	q.store.OnRollback(func() { q.extent = before })
}

func (q *queue) push(head entry, e *event.Event) {
	value := q.scratch[:0]
	value = append(value, entryVersion, 0)
	if head.follows {
		value[1] = 1
	}
	value = binary.BigEndian.AppendUint64(value, uint64(head.watermark))
	value = binary.BigEndian.AppendUint64(value, uint64(head.horizon))
	q.scratch = e.AppendStored(wire.AppendField(value, head.body))
	q.noteChange()
	q.entries.Set(pieceOf(q.end), q.scratch)
	q.end++
	q.bytes += len(q.scratch)
}

// at returns an entry that is valid until the store changes. It is empty if the store has failed.
func (q *queue) at(number uint64) (e entry) {
	value := q.entries.Get(pieceOf(number))
	if len(value) < entryHeadBytes {
		return e
	}
	e.follows = value[1] == 1
	e.watermark = event.Time(binary.BigEndian.Uint64(value[2:]))
	e.horizon = event.Time(binary.BigEndian.Uint64(value[10:]))
	e.body, e.event = wire.CutField(value[entryHeadBytes:])
	return e
}

func (q *queue) pop() {
	piece := pieceOf(q.first)
	q.noteChange()
	q.bytes -= len(q.entries.Get(piece))
	q.entries.Delete(piece)
	q.first++
}
