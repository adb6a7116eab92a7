package exchange

import (
	"bytes"
	"cmp"

	"example.com/garnish/internal/data/event"
)

const (
	blockBytes = 16 << 10
	// entryBytes is about what an entry takes beside its event.
	entryBytes = 112
)

// queue has the records of one sender that have been read but not passed on.
type queue struct {
	entries []entry
	first   int // of entries; those before it are gone
	bytes   int
	block   []byte // where the next events are copied to

	// want is the first offset that the queue had yet to see when the present pass
	// over the log began, or when it ran out of room.
	want int64
	// following says that it has missed nothing since then, and takes what is read.
	following bool
}

type entry struct {
	Update
	stored []byte     // nil for a mark
	time   event.Time // what it is ordered by; NoTime goes first
}

func (q *queue) empty() bool  { return q.first == len(q.entries) }
func (q *queue) head() *entry { return &q.entries[q.first] }

// push copies the entry's event. A block is never written twice, so jobs may keep theirs.
func (q *queue) push(e entry) {
	if e.stored != nil {
		if cap(q.block)-len(q.block) < len(e.stored) {
			q.block = make([]byte, 0, max(blockBytes, len(e.stored)))
		}
		start := len(q.block)
		q.block = append(q.block, e.stored...)
		e.stored = q.block[start:len(q.block):len(q.block)]
	}
	if q.first > len(q.entries)/2 {
		kept := copy(q.entries, q.entries[q.first:])
		clear(q.entries[kept:])
		q.entries = q.entries[:kept]
		q.first = 0
	}
	q.entries = append(q.entries, e)
	q.bytes += e.size()
}

func (q *queue) pop() entry {
	e := *q.head()
	q.first++
	q.bytes -= e.size()
	return e
}

func (e *entry) size() int { return len(e.stored) + entryBytes }

// before is the order in which one task would have merged the inputs: by time,
// then by partition and offset. What has no time goes as it was written.
func (e *entry) before(other *entry) bool {
	switch {
	case e.time != other.time:
		return e.time < other.time
	case e.time == event.NoTime:
		return e.offset < other.offset
	}
	origin, line := event.StoredPlace(e.stored)
	otherOrigin, otherLine := event.StoredPlace(other.stored)
	return cmp.Or(cmp.Compare(len(origin), len(otherOrigin)), bytes.Compare(origin, otherOrigin), cmp.Compare(line, otherLine)) < 0
}
