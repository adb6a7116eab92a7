package event

import (
	"fmt"
	"strconv"
	"strings"
)

// Path names a field, which may be nested. A part that is a number also picks
// an element of an array. Where nesting finds nothing, the rest of the path is
// tried as one name, so that a column called "Sepal.Length" can be named too.
type Path struct {
	text  string
	parts []string
	tails []string // tails[i] is parts[i:] joined by dots

	root, whole int   // the slots of parts[0] and of text
	plain       bool  // Event.values[root] is all there is to it
	nested      []int // see Layout.nestedSlots
	editsRecord bool  // see EditsRecord
	namesRow    bool  // see Layout.RowKey
}

// ParsePath returns the path written as text. It belongs to no layout: use it
// with In, and Layout.Path for events.
func ParsePath(text string) *Path { return PathOf(strings.Split(text, ".")...) }

// PathOf is ParsePath for a path given by its parts, of which there is at least one.
func PathOf(parts ...string) *Path {
	p := &Path{parts: parts, tails: make([]string, len(parts)), root: noSlot, whole: noSlot}
	for i := range parts {
		p.tails[i] = strings.Join(parts[i:], ".")
	}
	p.text = p.tails[0]
	return p
}

func (p *Path) String() string { return p.text }

// EditsRecord reports whether Set and Remove act on the key or headers of an event's record.
func (p *Path) EditsRecord() bool { return p.editsRecord }

// In returns the value at p within a valid JSON value, or nil.
func (p *Path) In(value []byte) []byte { return find(value, p.parts, p.tails) }

// AppendWith appends object with value put at p.
func (p *Path) AppendWith(dst, object, value []byte) ([]byte, error) {
	dst, err := appendEdited(dst, object, p.parts, p.tails, value)
	if err != nil {
		return nil, p.blocked(err)
	}
	return dst, nil
}

func (p *Path) blocked(err error) error { return fmt.Errorf("cannot set %s: %w", p.text, err) }

func find(value []byte, parts, tails []string) []byte {
	if len(parts) == 0 || value == nil {
		return value
	}
	switch value[0] {
	case '{':
		if found := find(Member(value, parts[0]), parts[1:], tails[1:]); found != nil || len(parts) == 1 {
			return found
		}
		return Member(value, tails[0])
	case '[':
		return find(element(value, parts[0]), parts[1:], tails[1:])
	}
	return nil
}

func mayBeIndex(part string) bool { return part != "" && isDigit(part[0]) }

func indexOf(part string) (index int, ok bool) {
	if !mayBeIndex(part) {
		return 0, false
	}
	index, err := strconv.Atoi(part)
	return index, err == nil
}

func element(array []byte, part string) []byte {
	index, ok := indexOf(part)
	if !ok {
		return nil
	}
	for value := range Elements(array) {
		if index == 0 {
			return value
		}
		index--
	}
	return nil
}

var emptyObject, emptyArray = []byte("{}"), []byte("[]")

func notAnObject(part string, outer []byte) error {
	return fmt.Errorf("%q would be a field of %s, not of an object", part, KindOf(outer))
}

// appendEdited appends outer with value put at parts, or that field removed if
// value is nil. It picks the same field as find does.
func appendEdited(dst, outer []byte, parts, tails []string, value []byte) ([]byte, error) {
	switch {
	case len(parts) == 0:
		return append(dst, value...), nil
	case IsNull(outer):
		return appendEditedObject(dst, emptyObject, parts, tails, value)
	case outer[0] == '{':
		if find(Member(outer, parts[0]), parts[1:], tails[1:]) == nil && Member(outer, tails[0]) != nil {
			parts, tails = tails[:1], tails[:1]
		}
		return appendEditedObject(dst, outer, parts, tails, value)
	case outer[0] == '[' && element(outer, parts[0]) != nil:
		return appendEditedArray(dst, outer, parts, tails, value)
	}
	return nil, notAnObject(parts[0], outer)
}

func appendEditedObject(dst, object []byte, parts, tails []string, value []byte) ([]byte, error) {
	inner := Member(object, parts[0])
	done := value == nil && len(parts) == 1
	var err error
	dst = append(dst, '{')
	for name, old := range Members(object) {
		switch {
		case !NameIs(name, parts[0]):
			dst = AppendMember(dst, name, old)
		case !done:
			dst, err = appendEdited(AppendMember(dst, name, nil), inner, parts[1:], tails[1:], value)
			if err != nil {
				return nil, err
			}
			done = true
		}
	}
	if !done {
		dst = append(AppendString(AppendComma(dst), parts[0]), ':')
		dst, err = appendEdited(dst, nil, parts[1:], tails[1:], value)
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func appendEditedArray(dst, array []byte, parts, tails []string, value []byte) ([]byte, error) {
	target := element(array, parts[0])
	var err error
	dst = append(dst, '[')
	for old := range Elements(array) {
		switch {
		case &old[0] != &target[0]:
			dst = append(AppendComma(dst), old...)
		case value != nil || len(parts) > 1:
			dst, err = appendEdited(AppendComma(dst), old, parts[1:], tails[1:], value)
			if err != nil {
				return nil, err
			}
		}
	}
	return append(dst, ']'), nil
}
