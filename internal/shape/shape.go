// Package shape works out which fields events will have before the first one is
// written: to catch a key that names no column, and to give CSV its header.
package shape

import (
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/spec"
)

// mostFields is how many names an object may have before it is taken for a map
// of data, which gets one column, and not for a record.
const mostFields = 2000

// Shape is what the values in one place may look like. The zero value has seen
// nothing but null.
type Shape struct {
	// Closed says that no fields will occur but those listed, as with a CSV file.
	Closed bool

	names   []string
	fields  map[string]*Shape
	element *Shape
	cell    bool // something other than an object or null occurs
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
	switch {
	case event.IsNull(value):
	case value[0] == '{':
		for quoted, member := range event.Members(value) {
			name := event.Text(quoted)
			if field := s.fields[string(name)]; field != nil {
				field.Observe(member)
			} else if len(s.names) < mostFields {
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
	s.cell = s.cell || other.cell
	for _, name := range other.names {
		s.field(name).Merge(other.fields[name])
	}
	if other.element != nil {
		s.Element().Merge(other.element)
	}
}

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
		s.names, s.fields[name] = append(s.names, name), new(Shape)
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
	if inner == nil && strings.Trim(first, "0123456789") == "" {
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
		field.Merge(to)
		field.Closed = field.Closed && s.Closed // an event not yet seen may bring its own
	}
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

// Require returns an error that lists the columns if s is closed and lacks the
// field at path. owner names s in the message.
func (s *Shape) Require(path, owner string) error {
	first, rest, nested := strings.Cut(path, ".")
	if s.Find(path) != nil || event.IsHiddenName(first) {
		return nil
	}
	if inner := s.fields[first]; nested && inner != nil {
		return inner.Require(rest, first)
	}
	if !s.Closed {
		return nil
	}
	return s.Missing(path, owner)
}

// Missing returns the error that says that s has no column at path.
func (s *Shape) Missing(path, owner string) error {
	const mostListed = 60
	columns, hint := s.Columns(), ""
	if nearest, ok := spec.Nearest(path, columns); ok {
		hint = fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	if len(columns) > mostListed {
		columns = append(columns[:mostListed], fmt.Sprintf("and %d more", len(columns)-mostListed))
	}
	return fmt.Errorf("no column %q in %s%s; the columns are: %s", path, owner, hint, strings.Join(columns, ", "))
}

// MissingIn is Missing for the records of src. It also says so if they are lines
// of text for no better reason than the name of their file.
func (s *Shape) MissingIn(src *spec.Source, path, owner string) error {
	err := s.Missing(path, owner)
	if src.Format != "" || format.OfName(src.File) != format.Text || !slices.Equal(s.names, []string{"line"}) {
		return err
	}
	return fmt.Errorf("%w; %s is read as lines of text because of its name, so if it has columns, set format: csv or rename it to end in .csv", err, src.File)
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
