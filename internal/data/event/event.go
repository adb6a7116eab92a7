// Package event holds events as bytes: the JSON text as it was read, an index
// of the fields that the pipeline names, and the edits made since. It also has
// the vocabulary that every other package shares: paths, keys and instants.
//
// A value is the JSON text of one value, with no space around it. A nil value
// is an absent field.
package event

import (
	"slices"
	"strconv"
)

// Place says where a record was read.
type Place struct {
	Origin string // a file, a URL, a query's name or a topic's partition
	Line   int64  // the line, the offset in a topic, or else the row's number
}

func (p Place) String() string { return p.Origin + ":" + strconv.FormatInt(p.Line, 10) }

// Fate says what has become of an event.
type Fate uint8

// An event is Active until a step, or the end of the chain, decides otherwise.
const (
	Active  Fate = iota
	Held         // needs state: it goes on, in order, at the step that held it
	Dropped      // leaves by no output
	Routed       // leaves by the output in Event.Output
	Failed       // could not be read or evaluated; see Event.Err
)

// NoRecord stands in Event.Record for an event that a step made or took from state.
const NoRecord = -1

// Event is one JSON object on its way through the steps. It belongs to a Batch
// and, with every value read from it, is valid until that batch is reset.
type Event struct {
	raw []byte // a valid JSON object, never written to
	// draft, if not nil, is the whole content, and the fields down to verbatim are stale.
	draft *draft
	// values has the present value of each top-level name in the layout, and the
	// value in raw of each nested one. Edits leave the nested slots as they are.
	values [][]byte
	added  []uint16 // slots that follow raw's members, in the order they were set
	// replaced has the sharedBit of each member of raw that has been replaced or removed.
	replaced uint64
	// verbatim has a bit for each of the first slots whose value is known to be a
	// string without escapes or a run of digits, and so to spell its own key.
	verbatim uint64
	// searchedBytes is what searches and rewrites have cost since Load; see charge.
	searchedBytes int
	// takenApart, if not nil, serves for Hidden and Message, which have had hiddenSearches.
	takenApart     *hiddenFields
	hiddenSearches int32

	// mayRepeat says that Load saw two values for a name in the layout.
	mayRepeat bool

	Fate   Fate
	Change Change
	// Settled says that the step which keeps events for corrections has already taken
	// the event through the links that it covers.
	Settled bool
	Step    int // the index of the step that held or failed the event
	Output  int
	// Branch is the output whose own steps the event is going through, or "".
	Branch string
	Err    error

	Time Time
	// Watermark is that of the event's own partition just before it, or NoTime.
	// With the task's, it decides whether the event is late.
	Watermark Time
	// Newest is the newest time that its partition had before it, or NoTime. That
	// decides whether the event is past late_limit.
	Newest Time
	Input  string // the name of the input or table that it came from
	Place  Place
	Record int // its record's index in the chunk that the batch was read from, or NoRecord

	// Hidden is a JSON object, or nil, of fields that paths can read but that
	// are never written out, such as a change record's envelope.
	Hidden []byte
	// Message is nil unless the event comes from a topic, or a step has given it a key or a header.
	Message *Message
	// Note is what a step's Apply has worked out for the Process of an event that it holds.
	Note []byte

	batch *Batch
	next  *Event
}

// Next returns the event after e in its batch, or nil.
func (e *Event) Next() *Event { return e.next }

// Arena returns memory that lives as long as the event.
func (e *Event) Arena() *Arena { return &e.batch.Arena }

// Route sends the event to an output. Later steps do not see it.
func (e *Event) Route(output int) { e.Fate, e.Output = Routed, output }

// Fail marks the event as bad. Later steps do not see it.
func (e *Event) Fail(err error) {
	e.Fate, e.Err = Failed, err
	if e.Message != nil {
		e.Err = e.Place.inTopic(err)
	}
}

// Load makes text the event's whole content, in one validating pass. The event
// keeps text, which must not change while the batch is in use. It is faster if
// text has spare capacity, which is then read, so nobody may be writing there.
func (e *Event) Load(text []byte) error {
	clear(e.values)
	e.mayRepeat = false
	e.draft = nil
	e.added = e.added[:0]
	e.replaced = 0
	e.verbatim = 0
	e.searchedBytes = 0
	if hasVectorScan && cap(text)-len(text) < slack && len(text) <= maxCopiedBytes {
		text = append(e.batch.derived.Alloc(len(text) + slack)[:0], text...)
	}
	if hasVectorScan && cap(text)-len(text) >= slack {
		if e.scanQuickly(text) {
			return nil
		}
		clear(e.values)
		e.verbatim = 0
	}
	var err error
	e.raw, err = e.scan(text)
	return err
}

// Get returns the value at p, or nil.
func (e *Event) Get(p *Path) []byte {
	if p.plain && e.draft == nil {
		return e.values[p.root]
	}
	return e.find(p)
}

func (e *Event) find(p *Path) []byte {
	if v := e.findInText(p); v != nil || p.plain {
		return v
	}
	return e.findHidden(p)
}

func (e *Event) findInText(p *Path) []byte {
	if e.draft != nil {
		return e.draft.find(p.parts, p.tails)
	}
	if v := e.underRoot(p); v != nil || len(p.parts) == 1 {
		return v
	}
	return e.top(p.whole, p.text)
}

// underRoot returns the value at p within the top-level field that p starts with.
func (e *Event) underRoot(p *Path) []byte {
	if p.nested != nil && e.replaced&sharedBit(p.root) == 0 {
		for _, slot := range p.nested {
			if v := e.values[slot]; v != nil {
				return v
			}
		}
		if !slices.Contains(e.added, uint16(p.root)) {
			return nil
		}
	}
	root := e.top(p.root, p.parts[0])
	if root == nil || len(p.parts) == 1 {
		return root
	}
	e.charge(root, 1)
	return find(root, p.parts[1:], p.tails[1:])
}

// sharedBit returns a bit for any slot. Slots that are 64 apart have the same.
func sharedBit(slot int) uint64 { return 1 << (uint(slot) % 64) }

// top returns a top-level field. Names outside the layout are never edited in
// place, so raw has their present value.
func (e *Event) top(slot int, name string) []byte {
	if slot != noSlot {
		return e.values[slot]
	}
	e.charge(e.raw, 1)
	return Member(e.raw, name)
}

// JSON returns the event's text with its edits applied.
func (e *Event) JSON() []byte {
	if e.replaced == 0 && len(e.added) == 0 && e.draft == nil {
		return e.raw
	}
	arena := e.Arena()
	return arena.Keep(e.AppendJSON(arena.Tail()))
}

// AppendJSON appends the event's text with its edits applied. Members that
// were not edited keep their bytes and their order; new ones follow them.
func (e *Event) AppendJSON(dst []byte) []byte {
	layout := e.batch.layout
	empty := true
	switch {
	case e.draft != nil:
		return e.draft.appendTo(dst)
	case e.replaced != 0:
		dst = append(dst, '{')
		for name, value := range Members(e.raw) {
			if slot := layout.slotOfQuoted(outermost, name); slot != noSlot {
				value = e.values[slot]
				if value == nil || slices.Contains(e.added, uint16(slot)) {
					continue
				}
			}
			if !empty {
				dst = append(dst, ',')
			}
			dst = append(append(append(dst, name...), ':'), value...)
			empty = false
		}
	case len(e.added) == 0:
		return append(dst, e.raw...)
	default:
		if room := dst[len(dst):cap(dst)]; hasVectorScan && len(room) > 0 && e.raw[1] == '"' {
			if size := splice(&room[0], len(room), &e.raw, e.added, &layout.labels[0], &e.values[0]); size > 0 {
				return dst[:len(dst)+size]
			}
		}
		dst = append(dst, e.raw[:len(e.raw)-1]...)
		empty = e.raw[skipSpace(e.raw, 1)] == '}'
	}
	for _, slot := range e.added {
		label := layout.labels[slot]
		if empty {
			label, empty = label[1:], false
		}
		dst = append(dst, label...)
		dst = append(dst, e.values[slot]...)
	}
	return append(dst, '}')
}
