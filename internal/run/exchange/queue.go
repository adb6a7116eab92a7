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

// queue has the records of one sender that have been read but not passed on.
type queue struct {
	entries []entry
	first   int // of entries; those before it are gone
	bytes   int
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

type entry struct {
	Update
	stored []byte     // nil for a mark
	time   event.Time // what it is ordered by; NoTime goes first
}

func newQueue(want int64) queue {
	return queue{want: want, following: true, last: event.NoTime, mark: newHeader(kindMark, 0)}
}

// undecided reports that the next event will tell whether the first is an outlier.
func (q *queue) undecided() bool { return q.looksAhead() && q.leap == len(q.entries)-q.first }

// looksAhead reports that the queue takes records even if there is no room, to find that event.
func (q *queue) looksAhead() bool { return q.leap > 0 && q.bytes < lookAheadBytes }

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

func (q *queue) empty() bool  { return q.first == len(q.entries) }
func (q *queue) head() *entry { return &q.entries[q.first] }

// add takes what a record holds. It copies the events to memory that is never written
// again, so jobs may keep theirs.
func (q *queue) add(u Update, body []byte, ordered bool) {
	e := entry{Update: u, time: event.NoTime}
	if u.isMark() {
		q.push(&e)
		return
	}
	for count, rest := int32(1), bytes.Clone(body); rest != nil; count++ {
		if u.kind == kindBundle {
			e.watermark, e.stored, rest = cutItem(rest)
		} else {
			e.stored, rest = rest, nil
		}
		e.taken = count
		if len(rest) == 0 {
			e.taken = 0
			rest = nil
		}
		if ordered {
			e.time = orderOf(e.stored)
		}
		if count > q.skip {
			q.push(&e)
		}
	}
	q.skip = 0
}

func (q *queue) push(e *entry) {
	if e.stored != nil {
		q.noteEvent(e)
	} else {
		q.mark = e.header
		if q.leap > 0 {
			q.leap++
		}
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

// pop returns an entry that is valid until the next is added.
func (q *queue) pop() *entry {
	e := q.head()
	q.first++
	q.bytes -= e.size()
	return e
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
