package event

import "slices"

// This file does to one field of many events what Event does for one, in loops
// small enough to keep what they need in registers.

// KeysOf returns, in the memory of keys, each event's key at p, or nil if it has
// none or another is likelier (see Spellings). Keys that are not spelt out in the event's text are appended to spelt.
func KeysOf(keys [][]byte, spelt []byte, events []*Event, p *Path, n Normalize) (_ [][]byte, _ []byte) {
	keys = slices.Grow(keys[:0], len(events))[:len(events)]
	if n == 0 && verbatimKeys(keys, events, p) {
		return keys, spelt
	}
	for i, e := range events {
		start := len(spelt)
		keyed := false
		value := e.Get(p)
		spelt, keyed = AppendKey(spelt, value, n)
		if keyed && !IsCodeLike(value) {
			keys[i] = spelt[start:]
		} else {
			keys[i] = nil
		}
	}
	return keys, spelt
}

// verbatimKeys reports false unless every event's value spells its own key.
func verbatimKeys(keys [][]byte, events []*Event, p *Path) bool {
	slot := p.root
	stale := uint64(0)
	if p.nested != nil {
		slot = p.nested[0]
		stale = sharedBit(p.root)
	} else if !p.plain {
		return false
	}
	keys = keys[:len(events)]
	bit := uint64(1) << uint(slot)
	for i, e := range events {
		if e.verbatim&bit == 0 || e.replaced&stale != 0 {
			return false
		}
		value := e.values[slot]
		if value[0] == '"' {
			value = value[1 : len(value)-1]
		}
		keys[i] = value
	}
	return true
}

// PutAll sets p of each event to its value, where that is not nil or too deep and p
// is a top-level field that is absent. It appends the other events to rest.
func PutAll(rest, events []*Event, p *Path, values [][]byte) []*Event {
	if !p.plain {
		return append(rest, events...)
	}
	slot := p.root
	values = values[:len(events)]
	for i, e := range events {
		if place, value := &e.values[slot], values[i]; value != nil && *place == nil && e.draft == nil && (len(value) < shallowBytes || fitsAtDepth(value, 1)) {
			*place = value
			e.added = e.added[:len(e.added)+1] // it has room for every slot
			e.added[len(e.added)-1] = uint16(slot)
		} else {
			rest = append(rest, e)
		}
	}
	return rest
}
