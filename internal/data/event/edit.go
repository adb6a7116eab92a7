package event

import (
	"bytes"
	"fmt"
	"slices"
)

// shallowBytes is a size below which a value cannot nest too deeply for a top-level field.
const shallowBytes = 2 * MaxDepth

var errTooDeep = fmt.Errorf("the event would be nested more than %d deep", MaxDepth)

// Set puts value at p, making objects on the way where they are absent or
// null. The event keeps value. It is an error if the way leads through
// anything else, or if the event would nest more deeply than Load allows.
func (e *Event) Set(p *Path, value []byte) error {
	if p.plain && e.draft == nil && len(value) < shallowBytes {
		e.setSlot(p.root, value)
		return nil
	}
	if !fitsAtDepth(value, len(p.parts)) {
		return p.blocked(errTooDeep)
	}
	if p.editsRecord {
		return e.editRecord(p, value)
	}
	return e.edit(p, value)
}

// fitsAtDepth reports whether a valid value may lie within so many objects. It
// scans only a value that has enough brackets to leave a doubt.
func fitsAtDepth(value []byte, depth int) bool {
	room := MaxDepth - depth
	return len(value)/2 <= room || bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= room ||
		room > 0 && scanValue(value, 0, depth) >= 0
}

// Remove deletes the field at p, if there is one.
func (e *Event) Remove(p *Path) {
	// The way to a field that exists cannot be blocked.
	if p.editsRecord {
		_ = e.editRecord(p, nil)
	} else if e.Get(p) != nil {
		_ = e.edit(p, nil)
	}
}

func (e *Event) edit(p *Path, value []byte) error {
	slot := p.root
	parts := p.parts
	tails := p.tails
	if e.draft == nil && len(parts) > 1 && e.underRoot(p) == nil && e.top(p.whole, p.text) != nil {
		slot = p.whole
		parts = tails[:1]
		tails = tails[:1]
	}
	var err error
	switch {
	case e.draft != nil: // perhaps since those searches
		if value != nil || e.draft.find(parts, tails) != nil { // or only Hidden or Message has the field
			err = e.draft.edit(parts, tails, value)
			e.draft.sizeBytes += len(p.text) + len(value)
			e.batch.draftBytes += draftMemberBytes
		}
	case slot == noSlot:
		err = e.rewrite(parts, tails, value)
	case len(parts) > 1:
		err = e.rewriteSlot(slot, parts[1:], tails[1:], value)
	default:
		e.setSlot(slot, value)
	}
	if err != nil {
		return p.blocked(err)
	}
	return nil
}

func (e *Event) rewrite(parts, tails []string, value []byte) error {
	current := e.JSON()
	arena := e.Arena()
	searchedBytes := e.searchedBytes
	whole, err := appendEdited(arena.Tail(), current, parts, tails, value)
	if err != nil {
		return err
	}
	e.reload(arena.Keep(whole))
	e.searchedBytes = searchedBytes
	e.charge(whole, rewriteSearches)
	return nil
}

func (e *Event) rewriteSlot(slot int, parts, tails []string, value []byte) error {
	if value == nil && e.values[slot] == nil {
		return nil // only Hidden or Message has the field
	}
	arena := e.Arena()
	outer, err := appendEdited(arena.Tail(), e.values[slot], parts, tails, value)
	if err != nil {
		return err
	}
	e.setSlot(slot, arena.Keep(outer))
	e.charge(outer, rewriteSearches)
	return nil
}

func (e *Event) setSlot(slot int, value []byte) {
	if e.values[slot] == nil {
		if value != nil {
			e.added = append(e.added, uint16(slot))
		}
	} else if at := slices.Index(e.added, uint16(slot)); at < 0 {
		e.replaced |= sharedBit(slot)
	} else if value == nil {
		e.added = slices.Delete(e.added, at, at+1)
	}
	e.values[slot] = value
	e.verbatim &^= 1 << uint(slot)
}
