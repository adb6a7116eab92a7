package exchange

import (
	"bytes"
	"cmp"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/merge"
)

const (
	lookAheadBytes = 64 << 10
	// entryBytes is about what an entry takes beside its event.
	entryBytes = 112
)

// queue has the records of one sender that have been read but not passed on. They
// stay packed until the first entry, and the time that it is ordered by, depend on them.
type queue struct {
	packed  []packedRecord
	entries []entry
	first   int // of entries; those before it are gone
	bytes   int
	ordered bool // its events are merged by time
	// skip is how many events of the next bundle an earlier run has passed on.
	skip int32

	// last is the time of the last event that was pushed. While that may be an
	// outlier, leap counts the entries from it on. Otherwise leap is 0.
	last event.Time
	leap int
	// mark is the last that was pushed.
	mark header

	// want is the first offset that the queue had yet to see when the present pass
	// over the log began, or when it ran out of room.
	want int64
	// following says that it has missed nothing since then, and takes what is read.
	following bool
}

type packedRecord struct {
	Update
	body []byte // as parse returns it
}

func (r *packedRecord) size() int { return len(r.body) + entryBytes }

type entry struct {
	Update
	stored []byte     // nil for a mark
	time   event.Time // what it is ordered by; NoTime goes first
}

func newQueue(want int64, ordered bool) queue {
	return queue{want: want, ordered: ordered, following: true, last: event.NoTime, mark: newHeader(kindMark, 0)}
}

// undecided reports that the next event will tell whether the first is an outlier.
func (q *queue) undecided() bool { return q.looksAhead() && q.leap == len(q.entries)-q.first }

// looksAhead reports that the queue takes records even if there is no room, to find that event.
func (q *queue) looksAhead() bool {
	return q.leap > 0 && len(q.packed) == 0 && q.bytes < lookAheadBytes
}

// noteEvent gives an outlier the time of the event after it, as package merge does.
func (q *queue) noteEvent(e *entry) {
	if q.leap > 0 && merge.Leaps(e.time, q.last) {
		for i := max(q.first, len(q.entries)-q.leap); i < len(q.entries); i++ {
			q.entries[i].time = min(q.entries[i].time, e.time)
		}
	}
	q.leap = 0
	if q.last == event.NoTime || merge.Leaps(q.last, e.time) {
		q.leap = 1
	}
	q.last = e.time
}

func (q *queue) noteMark(e *entry) {
	q.mark = e.header
	if q.leap > 0 {
		q.leap++
	}
}

func (q *queue) empty() bool  { return q.first == len(q.entries) }
func (q *queue) head() *entry { return &q.entries[q.first] }

// add copies a record to memory that is never written again, so jobs may keep its events.
func (q *queue) add(u Update, body []byte) {
	record := packedRecord{Update: u, body: bytes.Clone(body)}
	q.packed = append(q.packed, record)
	q.bytes += record.size()
	q.unpackEnough()
}

func (q *queue) unpackEnough() {
	for len(q.packed) > 0 && q.leap >= len(q.entries)-q.first {
		record := q.packed[0]
		q.packed[0] = packedRecord{}
		q.packed = q.packed[1:]
		q.bytes -= record.size()
		q.unpack(&record)
	}
}

func (q *queue) unpack(record *packedRecord) {
	e := entry{Update: record.Update, time: event.NoTime}
	if record.kind != kindBundle {
		e.stored = record.body
		q.push(&e)
		return
	}
	for count, items := int32(1), record.body; len(items) > 0; count++ {
		e.watermark, e.stored, items = cutItem(items)
		e.taken = count
		if len(items) == 0 {
			e.taken = 0
		}
		if count > q.skip {
			q.push(&e)
		}
	}
	q.skip = 0
}

func (q *queue) push(e *entry) {
	switch {
	case e.stored == nil:
		q.noteMark(e)
	case q.ordered:
		e.time = orderOf(e.stored)
		q.noteEvent(e)
	}
	if q.first > len(q.entries)/2 {
		kept := copy(q.entries, q.entries[q.first:])
		clear(q.entries[kept:])
		q.entries = q.entries[:kept]
		q.first = 0
	}
	q.entries = append(q.entries, *e)
	q.bytes += e.size()
}

func (q *queue) pop() {
	q.bytes -= q.head().size()
	q.first++
	q.unpackEnough()
}

// orderOf returns the time that an event is merged by. One that is out of order in its
// partition goes with the newest before it, as it would if one task merged them all.
func orderOf(stored []byte) event.Time {
	at, newest := event.StoredTime(stored), event.StoredNewest(stored)
	if at == event.NoTime || merge.Leaps(at, newest) {
		return at
	}
	return max(at, newest)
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
