package event

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"example.com/garnish/connector"
)

const (
	noSlot = -1
	// outermost is the scope of top-level names. That of a nested name is the slot
	// of the object that has it.
	outermost = -2

	// These bound what each event costs. Further names are searched for.
	maxOuterSlots  = 256
	maxNestedSlots = 64
)

// Layout is the set of field names that a pipeline uses. Scanning an event notes
// the value of each in its slot, so that steps reach it without a search.
//
// The first batch seals the layout. Paths made after that still work, by
// searching the event's text. Any goroutine may make paths and batches.
type Layout struct {
	// Zones say how expressions read the times in these fields.
	Zones Zones
	// Records says that events come from topics or go to them. Otherwise _key and
	// _headers are edited as any field is.
	Records bool
	// Functions are what expressions may call beside the built-in ones.
	Functions connector.Functions

	mu     sync.Mutex // guards the layout until it is sealed
	names  []scopedName
	labels [][]byte // `,"name":` for each slot
	nested int      // how many of the names are not top-level

	sealOnce sync.Once
	sealed   bool
	// Names that share a bucket are chained through sameBucket. Both hold a
	// slot plus one, or zero for none.
	buckets    [256]uint16
	sameBucket []uint16
	members    [][]int // for each slot, the slots whose scope it is
	short      shortNames
}

type scopedName struct {
	scope int
	text  string
}

// Path returns the path written as text, with dots between its parts.
func (l *Layout) Path(text string) *Path { return l.bind(ParsePath(text)) }

// RowKey is Path for the one field by which a table's row is sought. There a
// message key that is a struct stands for its fields, as it does in a table.
func (l *Layout) RowKey(text string) *Path {
	p := l.Path(text)
	p.namesRow = true
	return p
}

// Field returns the path with exactly these parts, which may contain dots.
func (l *Layout) Field(parts ...string) *Path { return l.bind(PathOf(parts...)) }

func (l *Layout) bind(p *Path) *Path {
	l.mu.Lock()
	defer l.mu.Unlock()
	p.root, p.whole = l.slot(outermost, p.parts[0]), l.slot(outermost, p.text)
	p.plain = len(p.parts) == 1 && p.root != noSlot && !IsHiddenName(p.text)
	p.nested = l.nestedSlots(p)
	p.editsRecord = l.Records && (p.parts[0] == KeyName || p.parts[0] == HeadersName)
	return p
}

// nestedSlots returns the slots of all the members of p's root that p can mean,
// in the order that find tries them, or nil if p is left to find.
func (l *Layout) nestedSlots(p *Path) (slots []int) {
	// Names like _miss and _before are the engine's own, and seldom in the text.
	if p.root == noSlot || strings.HasPrefix(p.text, "_") || slices.ContainsFunc(p.parts[1:], mayBeIndex) {
		return nil
	}
	for i, scope := 1, p.root; i < len(p.parts); i++ {
		tail := l.slot(scope, p.tails[i])
		scope = l.slot(scope, p.parts[i])
		if scope == noSlot || tail == noSlot {
			return nil
		}
		slots = slices.Insert(slots, 0, tail)
	}
	return slots
}

// IsHiddenName reports whether Event.Hidden or Event.Message may have a field of this name.
func IsHiddenName(name string) bool {
	switch name {
	case "_op", "_before", "_source", KeyName, HeadersName:
		return true
	}
	return isPositionName(name)
}

func (l *Layout) slot(scope int, text string) int {
	name := scopedName{scope, text}
	if slot := slices.Index(l.names, name); slot >= 0 {
		return slot
	}
	if l.sealed || !l.hasRoom(scope) {
		return noSlot
	}
	if scope != outermost {
		l.nested++
	}
	l.names = append(l.names, name)
	l.labels = append(l.labels, append(AppendString([]byte{','}, text), ':'))
	return len(l.names) - 1
}

func (l *Layout) hasRoom(scope int) bool {
	if scope == outermost {
		return len(l.names)-l.nested < maxOuterSlots
	}
	return l.nested < maxNestedSlots
}

func (l *Layout) seal() {
	l.sealOnce.Do(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sealed = true
		l.sameBucket = make([]uint16, len(l.names))
		l.members = make([][]int, len(l.names))
		for slot, name := range l.names {
			bucket := &l.buckets[bucketOf([]byte(name.text))]
			l.sameBucket[slot], *bucket = *bucket, uint16(slot+1)
			if name.scope != outermost {
				l.members[name.scope] = append(l.members[name.scope], slot)
			}
		}
		l.short = newShortNames(l.names)
	})
}

func bucketOf(name []byte) uint8 {
	if len(name) == 0 {
		return 0
	}
	return uint8(len(name))*31 + name[0]*7 + name[len(name)-1]
}

func (l *Layout) slotOf(scope int, text []byte) int {
	for link := l.buckets[bucketOf(text)]; link != 0; link = l.sameBucket[link-1] {
		if name := &l.names[link-1]; name.scope == scope && name.text == string(text) {
			return int(link - 1)
		}
	}
	return noSlot
}

func (l *Layout) slotOfQuoted(scope int, quoted []byte) int {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return l.slotOf(scope, quoted[1:len(quoted)-1])
	}
	var scratch [64]byte
	return l.slotOf(scope, AppendText(scratch[:0], quoted))
}
