package event

import (
	"bytes"
	"slices"
	"sync"
)

const (
	noSlot = -1
	// mostSlots bounds what each event costs. Further names are searched for.
	mostSlots = 256
)

// Layout is the set of top-level field names that a pipeline uses. Scanning an
// event notes where each of them is, so that steps reach it without a search.
//
// The first batch seals the layout. Paths made after that still work, by
// searching the event's text. Any goroutine may make paths and batches.
type Layout struct {
	mu     sync.Mutex // guards the layout until it is sealed
	names  []string
	labels [][]byte // `,"name":` for each slot

	sealOnce sync.Once
	sealed   bool
	// Names that share a bucket are chained through sameBucket. Both hold a
	// slot plus one, or zero for none.
	buckets    [256]uint16
	sameBucket []uint16
	short      shortNames
}

// Path returns the path written as text, with dots between its parts.
func (l *Layout) Path(text string) *Path { return l.bind(ParsePath(text)) }

// Field returns the path with exactly these parts, which may contain dots.
func (l *Layout) Field(parts ...string) *Path { return l.bind(PathOf(parts...)) }

func (l *Layout) bind(p *Path) *Path {
	l.mu.Lock()
	defer l.mu.Unlock()
	p.root, p.whole = l.slot(p.parts[0]), l.slot(p.text)
	p.plain = len(p.parts) == 1 && p.root != noSlot && !IsHiddenName(p.text)
	return p
}

// IsHiddenName reports whether Event.Hidden or Event.Message may have a field of this name.
func IsHiddenName(name string) bool {
	switch name {
	case "_op", "_before", "_source", "_key", "_headers":
		return true
	}
	return false
}

func (l *Layout) slot(name string) int {
	if slot := slices.Index(l.names, name); slot >= 0 {
		return slot
	}
	if l.sealed || len(l.names) == mostSlots {
		return noSlot
	}
	l.names = append(l.names, name)
	l.labels = append(l.labels, append(AppendString([]byte{','}, name), ':'))
	return len(l.names) - 1
}

func (l *Layout) seal() {
	l.sealOnce.Do(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sealed = true
		l.sameBucket = make([]uint16, len(l.names))
		for slot, name := range l.names {
			bucket := &l.buckets[bucketOf([]byte(name))]
			l.sameBucket[slot], *bucket = *bucket, uint16(slot+1)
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

func (l *Layout) slotOf(name []byte) int {
	for link := l.buckets[bucketOf(name)]; link != 0; link = l.sameBucket[link-1] {
		if l.names[link-1] == string(name) {
			return int(link - 1)
		}
	}
	return noSlot
}

func (l *Layout) slotOfQuoted(quoted []byte) int {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return l.slotOf(quoted[1 : len(quoted)-1])
	}
	var scratch [64]byte
	return l.slotOf(AppendText(scratch[:0], quoted))
}
