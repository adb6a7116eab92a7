package event

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// draft is a JSON object or array taken apart, so that reading or editing a member costs
// the same however many there are. Its find and edit pick the same field as the
// functions that search text.
type draft struct {
	// text spells the first inText members. It is nil once one of them has changed.
	text   []byte
	inText int
	// sizeBytes is Event.Size, for an event's own draft.
	sizeBytes int

	members []draftMember
	// index is a hash table of positions in members, plus one. It is at most half full.
	// An array has none, and its members have no names.
	index []int32
	// rest is an array's text from the first element that no path has reached, to its bracket.
	rest []byte
}

// draftMember has been removed if it has neither a value nor an inner draft.
type draftMember struct {
	name  []byte // in its quotes
	value []byte // nil if inner has been edited since it was last spelt out
	inner *draft // the value, if it is an object or array that a path has led into
	// namesake is the position, plus one, of the last earlier member with this name.
	namesake int32
}

var draftSeed = maphash.MakeSeed()

func newDraft(object []byte) *draft {
	const usualMembers, minMemberBytes = 16, 8
	d := &draft{text: object, members: make([]draftMember, 0, min(usualMembers, len(object)/minMemberBytes))}
	for name, value := range Members(object) {
		d.members = append(d.members, draftMember{name: name, value: value})
	}
	d.inText = len(d.members)
	d.reindex()
	return d
}

func newArrayDraft(array []byte) *draft { return &draft{rest: array[skipSpace(array, 1):]} }

// reach takes elements from rest until there is one at a position, and reports whether there is.
func (d *draft) reach(at int) bool {
	for len(d.members) <= at && d.rest[0] != ']' {
		var value []byte
		value, d.rest = cutElement(d.rest)
		d.members = append(d.members, draftMember{value: value})
	}
	return at < len(d.members)
}

func cutElement(elements []byte) (value, rest []byte) {
	end := valueEnd(elements, 0)
	return elements[:end], elements[nextItem(elements, end):]
}

func (d *draft) isArray() bool { return d.index == nil }

func (d *draft) reindex() {
	d.index = make([]int32, 2<<bits.Len(uint(len(d.members))))
	for i := range d.members {
		d.enter(i)
	}
}

func (d *draft) enter(at int) {
	m := &d.members[at]
	entry := d.entry(string(Text(m.name)))
	if *entry != 0 && d.members[*entry-1].exists() {
		m.namesake = *entry
	}
	*entry = int32(at + 1)
}

// entry returns the place of name in the index, which holds zero if it is new.
func (d *draft) entry(name string) *int32 {
	for at := maphash.String(draftSeed, name); ; at++ {
		entry := &d.index[at&uint64(len(d.index)-1)]
		if *entry == 0 || NameIs(d.members[*entry-1].name, name) {
			return entry
		}
	}
}

// position returns where the named member is in members, or -1.
func (d *draft) position(name string) int {
	if d.isArray() {
		if at, ok := indexOf(name); ok && d.reach(at) {
			return at
		}
		return -1
	}
	if at := int(*d.entry(name)) - 1; at >= 0 && d.members[at].exists() {
		return at
	}
	return -1
}

func (d *draft) add(name, value []byte) {
	d.members = append(d.members, draftMember{name: name, value: value})
	if 2*len(d.members) > len(d.index) {
		d.reindex()
	} else {
		d.enter(len(d.members) - 1)
	}
}

func (d *draft) find(parts, tails []string) []byte {
	if found := d.findUnder(parts, tails); found != nil || len(parts) == 1 || d.isArray() {
		return found
	}
	return d.findUnder(tails[:1], tails[:1])
}

// findUnder looks only within the member that parts starts with.
func (d *draft) findUnder(parts, tails []string) []byte {
	at := d.position(parts[0])
	if at < 0 {
		return nil
	}
	return d.members[at].find(parts[1:], tails[1:])
}

// edit puts value at parts. If value is nil it removes that field, which must exist.
func (d *draft) edit(parts, tails []string, value []byte) error {
	if d.isArray() {
		return d.editElement(parts, tails, value)
	}
	if len(parts) > 1 && d.position(tails[0]) >= 0 && d.findUnder(parts, tails) == nil {
		parts, tails = tails[:1], tails[:1]
	}
	at := d.position(parts[0])
	if at < 0 {
		var added draftMember
		_ = added.edit(parts[1:], tails[1:], value) // nothing is in the way
		d.add(AppendString(nil, parts[0]), added.value)
		return nil
	}
	m := &d.members[at]
	if err := m.edit(parts[1:], tails[1:], value); err != nil {
		return err
	}
	for ; m.namesake != 0; m.namesake = d.members[m.namesake-1].namesake {
		d.members[m.namesake-1].put(nil)
	}
	if at < d.inText {
		d.text = nil
	}
	return nil
}

func (d *draft) editElement(parts, tails []string, value []byte) error {
	at := d.position(parts[0])
	switch {
	case at < 0:
		return notAnObject(parts[0], emptyArray)
	case value != nil || len(parts) > 1:
		return d.members[at].edit(parts[1:], tails[1:], value)
	case at < len(d.members)/2: // the shorter side moves up
		copy(d.members[1:], d.members[:at])
		d.members = d.members[1:]
	default:
		d.members = slices.Delete(d.members, at, at+1)
	}
	return nil
}

func (d *draft) appendElements(dst []byte) []byte {
	dst = append(dst, '[')
	for i := range d.members {
		dst = d.members[i].appendValue(AppendComma(dst))
	}
	for rest := d.rest; rest[0] != ']'; {
		var value []byte
		value, rest = cutElement(rest)
		dst = append(AppendComma(dst), value...)
	}
	return append(dst, ']')
}

func (d *draft) appendTo(dst []byte) []byte {
	if d.isArray() {
		return d.appendElements(dst)
	}
	rest := d.members
	if d.text == nil {
		dst = append(dst, '{')
	} else {
		dst = append(dst, d.text[:len(d.text)-1]...)
		rest = rest[d.inText:]
	}
	empty := len(rest) == len(d.members)
	for i := range rest {
		m := &rest[i]
		if !m.exists() {
			continue
		}
		if !empty {
			dst = append(dst, ',')
		}
		dst = m.appendValue(append(append(dst, m.name...), ':'))
		empty = false
	}
	return append(dst, '}')
}

func (m *draftMember) exists() bool { return m.value != nil || m.inner != nil }

func (m *draftMember) put(value []byte) { m.value, m.inner = value, nil }

func (m *draftMember) appendValue(dst []byte) []byte {
	if m.value == nil {
		return m.inner.appendTo(dst)
	}
	return append(dst, m.value...)
}

// open takes the value apart, and reports false if it is neither an object nor an array.
func (m *draftMember) open() bool {
	switch {
	case m.inner != nil || m.value == nil:
	case m.value[0] == '{':
		m.inner = newDraft(m.value)
		m.inner.text = nil // as in appendEdited, an edit leaves no space between members
	case m.value[0] == '[':
		m.inner = newArrayDraft(m.value)
	}
	return m.inner != nil
}

// find returns the value at parts within the member, or nil.
func (m *draftMember) find(parts, tails []string) []byte {
	const smallBytes = 64 // not worth the memory of a draft
	switch {
	case m.inner == nil && len(m.value) < smallBytes:
		return find(m.value, parts, tails)
	case len(parts) > 0 && m.open():
		return m.inner.find(parts, tails)
	case len(parts) > 0:
		return nil
	case m.value == nil:
		m.value = m.inner.appendTo(nil)
	}
	return m.value
}

// edit puts value at parts within the member. It changes nothing if it fails.
func (m *draftMember) edit(parts, tails []string, value []byte) (err error) {
	switch {
	case len(parts) == 0:
		m.put(value)
	case m.open():
		err = m.inner.edit(parts, tails, value)
		if err == nil {
			m.value = nil
		}
	default:
		value, err = appendEdited(nil, m.value, parts, tails, value)
		if err == nil {
			m.put(value)
		}
	}
	return err
}
