// Package shape works out which fields events will have before the first one is
// written: to catch a misspelt name, and to give CSV its header.
package shape

import (
	"cmp"
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
)

// maxFields is how many names an object may have before it is taken for a map
// of data, which gets one column, and not for a record.
const maxFields = 2000

// Shape is what the values in one place may look like. The zero value has seen
// nothing but null.
type Shape struct {
	// Closed says that no fields will occur but those listed, as with a CSV file.
	Closed bool
	// Sampled says that the fields are those of real values, so that one which is
	// not listed is at best rare. With neither, nothing is known of other fields.
	Sampled bool

	names   []string
	fields  map[string]*Shape
	element *Shape
	cell    bool // something other than an object or null occurs
	made    bool // a step may have written the field or part of it
}

// Cell returns the shape of a value that takes one column, whatever it is.
func Cell() *Shape { return &Shape{cell: true} }

// Of returns the closed shape that has these columns.
func Of(columns []string) *Shape {
	s := &Shape{Closed: true}
	for _, name := range columns {
		s.field(name)
	}
	return s
}

// Observe widens s so that it covers a valid JSON value.
func (s *Shape) Observe(value []byte) {
	s.Sampled = s.Sampled || !event.IsNull(value)
	switch {
	case event.IsNull(value):
	case value[0] == '{':
		for quoted, member := range event.Members(value) {
			name := event.Text(quoted)
			if field := s.fields[string(name)]; field != nil {
				field.Observe(member)
			} else if len(s.names) < maxFields {
				s.field(string(name)).Observe(member)
			} else {
				s.cell = true
			}
		}
	default:
		s.cell = true
		for element := range event.Elements(value) {
			s.Element().Observe(element)
		}
	}
}

// Merge widens s so that it covers other.
func (s *Shape) Merge(other *Shape) {
	s.Closed = other.Closed && (s.Closed || len(s.names) == 0)
	s.made = s.made || other.made
	s.Sampled, s.cell = s.Sampled || other.Sampled, s.cell || other.cell
	for _, name := range other.names {
		s.field(name).Merge(other.fields[name])
	}
	if other.element != nil {
		s.Element().Merge(other.element)
	}
}

// Cover is Merge for a sample of the same values, which leaves closed what is closed.
func (s *Shape) Cover(sample *Shape) {
	s.Sampled, s.cell = s.Sampled || sample.Sampled, s.cell || sample.cell
	for _, name := range sample.names {
		s.field(name).Cover(sample.fields[name])
	}
	if sample.element != nil {
		s.Element().Cover(sample.element)
	}
}

// Absorb gives every value the fields of other as well. No more is known of the
// result than of either.
func (s *Shape) Absorb(other *Shape) {
	closed := s.Closed && other.Closed
	known := s.isKnown() && other.isKnown()
	s.Merge(other)
	s.Closed, s.Sampled = closed, known
	for _, name := range other.names {
		s.fields[name].made = true
	}
}

func (s *Shape) isKnown() bool { return s.Closed || s.Sampled }

// Open allows for fields that are not listed.
func (s *Shape) Open() { s.Closed, s.Sampled = false, s.isKnown() }

// Blur allows for values of which nothing is known, at any depth.
func (s *Shape) Blur() {
	s.Closed, s.Sampled, s.made = false, false, true
	for _, field := range s.fields {
		field.Blur()
	}
	if s.element != nil {
		s.element.Blur()
	}
}

// HasValues reports whether anything but null occurs.
func (s *Shape) HasValues() bool { return s.cell || len(s.names) > 0 }

// HasCells reports whether anything but objects and null occurs.
func (s *Shape) HasCells() bool { return s.cell }

// Clone returns a copy that shares nothing with s.
func (s *Shape) Clone() *Shape {
	clone := new(Shape)
	clone.Merge(s)
	return clone
}

// Element returns the shape of the elements, where the values are arrays.
func (s *Shape) Element() *Shape {
	if s.element == nil {
		s.element = new(Shape)
	}
	return s.element
}

// Names returns the names of the fields, in the order they were first seen.
func (s *Shape) Names() []string { return s.names }

func (s *Shape) field(name string) *Shape {
	if s.fields[name] == nil {
		if s.fields == nil {
			s.fields = map[string]*Shape{}
		}
		s.names = append(s.names, name)
		s.fields[name] = new(Shape)
	}
	return s.fields[name]
}

// Find returns the shape at a dotted path, or nil.
func (s *Shape) Find(path string) *Shape {
	if field := s.fields[path]; field != nil {
		return field
	}
	first, rest, nested := strings.Cut(path, ".")
	inner := s.fields[first]
	if inner == nil && isIndex(first) {
		inner = s.element
	}
	if inner == nil || !nested {
		return inner
	}
	return inner.Find(rest)
}

// At is Find, but adds the field if it is not there.
func (s *Shape) At(path string) *Shape {
	if found := s.Find(path); found != nil {
		return found
	}
	for part := range strings.SplitSeq(path, ".") {
		s = s.field(part)
	}
	return s
}

// Put gives the field at path a copy of another shape. Unless the edit is
// certain to happen to every event, the field keeps its old shape as well.
func (s *Shape) Put(path string, to *Shape, certain bool) {
	to = to.Clone()
	if field := s.At(path); certain {
		*field = *to
	} else {
		known := to.isKnown() && s.isKnown()
		field.Merge(to)
		field.Closed = field.Closed && s.Closed // an event not yet seen may bring its own
		field.Sampled = known
	}
	s.outermost(path).made = true
}

// IsOriginal reports whether the field at path is there, and no step has touched it.
func (s *Shape) IsOriginal(path string) bool { return s.Find(path) != nil && !s.outermost(path).made }

// outermost returns the field of s that a path, which is there, starts with.
func (s *Shape) outermost(path string) *Shape {
	first, _, _ := strings.Cut(path, ".")
	return cmp.Or(s.fields[path], s.fields[first], s.element)
}

// Remove deletes the field at path.
func (s *Shape) Remove(path string) {
	if s.fields[path] != nil {
		delete(s.fields, path)
		s.names = slices.DeleteFunc(s.names, func(name string) bool { return name == path })
	} else if first, rest, nested := strings.Cut(path, "."); nested && s.fields[first] != nil {
		s.fields[first].Remove(rest)
	}
}

// Columns returns the dotted path of every field that takes a column.
func (s *Shape) Columns() []string { return s.appendColumns(nil, "") }

func (s *Shape) appendColumns(columns []string, prefix string) []string {
	for _, name := range s.names {
		if field := s.fields[name]; field.cell || len(field.names) == 0 {
			columns = append(columns, prefix+name)
		} else {
			columns = field.appendColumns(columns, prefix+name+".")
		}
	}
	return columns
}
