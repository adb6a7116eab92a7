package sequence

import (
	"encoding/binary"
	"errors"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// The stored form, version 1. A tag is tagMark and 8 bytes that stand for a pattern, from
// when it came into force. A place is a time and a number, 8 bytes each. A key's pieces are:
//
//	tag               its head, which starts with the version
//	tag lane place    an event, as Event.AppendStored writes it; in everyLane mostly nothing
//	tag 'M' place     the match that has been emitted for that start
//
// Timers and cleanups have the tag. Queue 'V' has the heads that wait for revisions to be
// emitted, by the time of the late event. The local pieces are:
//
//	'a' digest        a pattern that is in force: its tag, then its definition as JSON
//	tag               the definition of one that no longer is
const (
	version = 1

	tagMark       = 's'
	activeMark    = 'a'
	revisionQueue = 'V'

	everyLane = 31 // has all events, for patterns with next
	matchLane = 'M'

	tagBytes   = 9
	placeBytes = 16
)

var errDamaged = errors.New("its state is damaged; restore the state from a copy")

type tag [tagBytes]byte

// A place orders a key's events: by time, and then by arrival.
type place struct {
	at     event.Time
	number int64
}

var (
	firstPlace = place{at: event.NoTime}
	noPlace    = place{at: event.MaxTime}
)

func (p place) before(other place) bool {
	return p.at < other.at || p.at == other.at && p.number < other.number
}

// next returns the least place after p.
func (p place) next() place { return place{p.at, p.number + 1} }

func laterOf(a, b place) place {
	if a.before(b) {
		return b
	}
	return a
}

func (p place) append(dst []byte) []byte {
	return wire.AppendOrdered(wire.AppendOrdered(dst, p.at), p.number)
}

func readPlace(stored []byte) place {
	return place{wire.ReadOrdered[event.Time](stored), wire.ReadOrdered[int64](stored[wire.Int64Bytes:])}
}

// A head is where a key stands in one pattern.
type head struct {
	arrived  int64      // numbers the events
	newest   event.Time // of the stored events
	frontier event.Time // how far the scan has come; an event before it is late
	wake     event.Time // of the timer, or MaxTime
	cursor   place      // the starts before it are decided
	attempt  attempt    // of the start at the cursor, if it has taken anything
	redo     redo
}

// A redo is the work that late events have left. The zero value is none.
type redo struct {
	phase redoPhase
	from  event.Time // of the earliest late event
	// Once the cursor is past until, which covers the late events and the matches that they
	// have undone, nothing else can differ. It then leaps to resume, where it was.
	until, resume place
}

type redoPhase uint8

const (
	noRedo   redoPhase = iota
	gathered           // in the revision queue
	owed               // waiting for the timer
	rewound
)

// reader takes values from the start of a stored one, and zeros once that has run out.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) number() int64 {
	n, size := binary.Varint(r.rest)
	r.short = r.short || size <= 0
	r.rest = r.rest[max(size, 0):]
	return n
}

func (r *reader) time() event.Time { return event.Time(r.number()) }

func (r *reader) place() place { return place{r.time(), r.number()} }

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

const (
	blockedFlag = 1 << iota
	adjacentFlag
)

func (h *head) append(dst []byte) []byte {
	r, a := &h.redo, &h.attempt
	dst = appendNumbers(dst, version, h.arrived, int64(h.newest), int64(h.frontier), int64(h.wake), int64(h.cursor.at), h.cursor.number, int64(r.phase))
	if r.phase != noRedo {
		dst = appendNumbers(dst, int64(r.from), int64(r.until.at), r.until.number, int64(r.resume.at), r.resume.number)
	}
	if len(a.taken) == 0 {
		return dst
	}
	flags := int64(0)
	if a.blocked {
		flags |= blockedFlag
	}
	if a.adjacent {
		flags |= adjacentFlag
	}
	dst = appendNumbers(dst, flags, int64(a.tries), int64(a.position.at), a.position.number)
	for _, t := range a.taken {
		dst = appendNumbers(dst, int64(t.item), int64(t.at), t.number)
	}
	return dst
}

// read keeps the memory of h. Nothing stored is the head of a key that has had no event.
func (h *head) read(stored []byte, items int) error {
	*h = head{newest: event.NoTime, frontier: event.NoTime, wake: event.MaxTime, cursor: firstPlace, attempt: attempt{taken: h.attempt.taken[:0]}}
	if stored == nil {
		return nil
	}
	r := reader{rest: stored}
	if err := wire.CheckVersion("its state", int(r.number()), version); err != nil {
		return err
	}
	h.arrived = r.number()
	h.newest = r.time()
	h.frontier = r.time()
	h.wake = r.time()
	h.cursor = r.place()
	h.redo.phase = redoPhase(r.number())
	if h.redo.phase != noRedo {
		h.redo.from = r.time()
		h.redo.until = r.place()
		h.redo.resume = r.place()
	}
	if len(r.rest) > 0 {
		h.attempt.read(&r, items)
	}
	if r.short {
		return errDamaged
	}
	return nil
}

func (a *attempt) read(r *reader, items int) {
	flags := r.number()
	a.tries = int(r.number())
	position := r.place()
	for len(r.rest) > 0 && !r.short {
		item := int(r.number())
		r.short = item < 0 || item >= items
		a.take(item, r.place())
	}
	a.position = position
	a.blocked = flags&blockedFlag != 0
	a.adjacent = flags&adjacentFlag != 0
}

// A match is a result, with all that it takes to withdraw it.
type match struct {
	last  place // of its last event
	at    event.Time
	input string
	text  []byte
}

func (m *match) append(dst []byte) []byte {
	dst = appendNumbers(dst, int64(m.last.at), m.last.number, int64(m.at))
	return append(event.AppendSized(dst, m.input), m.text...)
}

// readMatch returns a match that points into stored.
func readMatch(stored []byte) (m match, err error) {
	r := reader{rest: stored}
	m.last = r.place()
	m.at = r.time()
	input, text, ok := event.CutSized(r.rest)
	if r.short || !ok {
		return m, errDamaged
	}
	m.input = string(input)
	m.text = text
	return m, nil
}
