// Package inferred works out the types of JSON events, for formats that must state
// them ahead of the first row. A schema only ever widens, so that whatever it has
// observed can be written under it without loss.
package inferred

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
)

const version = 1

// These keep a schema small when names are data.
const (
	maxNestedNames = 200  // an object with more is a map
	maxTopNames    = 1000 // unless one event has more than that
	maxFields      = 10_000
	maxDepth       = 30
)

// Kind is what the values of a field have in common. The numbers are stored.
type Kind uint8

// The kinds. Null means that no value has been seen, and Mixed that they have nothing in common.
const (
	Null Kind = iota
	Boolean
	Number
	Date
	Instant
	LocalTime
	Text
	Object
	List
	Map
	Mixed
)

// Field describes the values that have been seen in one place.
type Field struct {
	Name string `json:"name,omitempty"`
	Kind Kind   `json:"kind,omitempty"`

	Digits Digits `json:"digits,omitzero"`
	// Nanos says that a time was finer than a microsecond, and Distant that one was
	// too far from 1970 to be counted in nanoseconds.
	Nanos   bool `json:"nanos,omitempty"`
	Distant bool `json:"distant,omitempty"`

	// Fields are an object's, in the order in which they were first seen.
	Fields []*Field `json:"fields,omitempty"`
	// Repeats says that an object had one name twice.
	Repeats bool `json:"repeats,omitempty"`
	// Element describes the values of a list or a map.
	Element *Field `json:"element,omitempty"`

	numbers map[string]int // of Fields, by name; nil until it is needed
	seenIn  int64          // the last object that had this field
}

// Schema describes events. The zero value has seen none.
type Schema struct {
	Root Field `json:"root"`
	// Overflows says that some top-level names have no field, since there were too many.
	Overflows bool `json:"overflows,omitempty"`

	fields  int // in the whole tree
	objects int64
}

type storedSchema struct {
	Version int `json:"version"`
	*Schema
}

// Encode returns the schema as it is stored.
func (s *Schema) Encode() []byte {
	text, _ := json.Marshal(storedSchema{version, s}) // it is plain data
	return text
}

// Decode is the reverse of Encode.
func Decode(text []byte) (*Schema, error) {
	stored := storedSchema{Schema: new(Schema)}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("the stored schema is damaged: %w", err)
	}
	if stored.Version > version {
		return nil, fmt.Errorf("the schema was stored by a newer version of Garnish (%d); upgrade to go on", stored.Version)
	}
	if !stored.Root.isSound(0) {
		return nil, fmt.Errorf("the stored schema is damaged: %.40q", text)
	}
	stored.fields = stored.Root.descendants()
	return stored.Schema, nil
}

func (f *Field) isSound(depth int) bool {
	switch {
	case f == nil, f.Kind > Mixed, depth > maxDepth+1, f.Digits.Whole < 0, f.Digits.Places < 0:
		return false
	case f.Kind == List, f.Kind == Map:
		return f.Element.isSound(depth + 1)
	}
	return !slices.ContainsFunc(f.Fields, func(child *Field) bool { return !child.isSound(depth + 1) })
}

func (f *Field) descendants() int {
	count := len(f.Fields)
	for _, child := range f.Fields {
		count += child.descendants()
	}
	if f.Element != nil {
		count += f.Element.descendants()
	}
	return count
}

// Select leaves exactly the top-level fields with these names, in this order.
func (s *Schema) Select(names []string) {
	var selected []*Field
	for _, name := range names {
		field := &Field{Name: name}
		if number := s.Root.find([]byte(name), len(selected)); number >= 0 {
			field = s.Root.Fields[number]
		}
		selected = append(selected, field)
	}
	*s = Schema{Root: Field{Fields: selected}, objects: s.objects}
	s.fields = s.Root.descendants()
}

// Paths returns the distinct dotted paths of the fields that have no fields of their own.
func (s *Schema) Paths() []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(s.Root.appendPaths([]string{}, ""), func(path string) bool {
		isRepeat := seen[path]
		seen[path] = true
		return isRepeat
	})
}

func (f *Field) appendPaths(paths []string, prefix string) []string {
	for _, child := range f.Fields {
		if len(child.Fields) == 0 {
			paths = append(paths, prefix+child.Name)
		} else {
			paths = child.appendPaths(paths, prefix+child.Name+".")
		}
	}
	return paths
}

// find returns the number of the field with a name, or -1. It tries a guess first.
func (f *Field) find(name []byte, guess int) int {
	if guess < len(f.Fields) && f.Fields[guess].Name == string(name) {
		return guess
	}
	if f.numbers == nil {
		f.numbers = map[string]int{}
		for number, child := range f.Fields {
			f.numbers[child.Name] = number
		}
	}
	if number, known := f.numbers[string(name)]; known {
		return number
	}
	return -1
}

// Observe widens the schema to take a valid JSON object. When an object turns out to be
// a map, what was known of its values is forgotten, so earlier events must be observed again.
func (s *Schema) Observe(object []byte) {
	room := maxTopNames
	if len(s.Root.Fields)+len(object)/len(`"":0`) > room {
		room = max(room, countMembers(object))
	}
	if !s.observeMembers(&s.Root, object, 0, room) {
		s.Overflows = true
	}
}

func countMembers(object []byte) (count int) {
	for range event.Members(object) {
		count++
	}
	return count
}

// observeMembers reports whether there was room for every name.
func (s *Schema) observeMembers(f *Field, object []byte, depth, room int) (fits bool) {
	s.objects++
	this := s.objects
	fits = true
	guess := 0
	for quoted, value := range event.Members(object) {
		name := event.Text(quoted)
		number := f.find(name, guess)
		if number < 0 && (len(f.Fields) >= room || s.fields >= maxFields) {
			fits = false
			continue
		}
		if number < 0 {
			number = len(f.Fields)
			f.Fields = append(f.Fields, &Field{Name: string(name)})
			f.numbers[string(name)] = number
			s.fields++
		}
		child := f.Fields[number]
		f.Repeats = f.Repeats || child.seenIn == this
		child.seenIn = this
		s.observe(child, value, depth+1)
		guess = number + 1
	}
	return fits
}

func (s *Schema) observe(f *Field, value []byte, depth int) {
	if f.Kind == Mixed || event.IsNull(value) {
		return
	}
	switch value[0] {
	case '"':
		s.observeText(f, value)
	case 't', 'f':
		s.admit(f, Boolean)
	case '{':
		s.observeObject(f, value, depth)
	case '[':
		s.observeList(f, value, depth)
	default:
		if s.admit(f, Number) {
			f.Digits.observe(value)
		}
	}
}

// admit reports whether a field has a kind, or could be given it. Any other becomes Mixed.
func (s *Schema) admit(f *Field, kind Kind) bool {
	switch f.Kind {
	case kind:
	case Null:
		s.become(f, kind)
	default:
		s.become(f, Mixed)
	}
	return f.Kind == kind
}

func (s *Schema) become(f *Field, kind Kind) {
	s.fields -= f.descendants()
	*f = Field{Name: f.Name, Kind: kind, seenIn: f.seenIn}
	if kind == List || kind == Map {
		f.Element = new(Field)
	}
}

func (s *Schema) observeText(f *Field, value []byte) {
	if f.Kind == Text {
		return
	}
	moment, _ := ParseTime(value)
	wasTime := f.Kind == Date || f.Kind == Instant || f.Kind == LocalTime
	if wasTime && f.Kind != moment.Kind {
		s.become(f, Text)
		return
	}
	if !s.admit(f, moment.Kind) {
		return
	}
	f.Nanos = f.Nanos || moment.Nanos%1000 != 0
	f.Distant = f.Distant || moment.IsDistant()
	if f.Nanos && f.Distant {
		s.become(f, Text)
	}
}

func (s *Schema) observeObject(f *Field, object []byte, depth int) {
	if depth > maxDepth {
		s.become(f, Mixed)
		return
	}
	if f.Kind != Map {
		if !s.admit(f, Object) || s.observeMembers(f, object, depth, maxNestedNames) {
			return
		}
		s.become(f, Map)
	}
	for _, value := range event.Members(object) {
		s.observe(f.Element, value, depth+1)
	}
}

func (s *Schema) observeList(f *Field, list []byte, depth int) {
	if depth > maxDepth {
		s.become(f, Mixed)
		return
	}
	if !s.admit(f, List) {
		return
	}
	for value := range event.Elements(list) {
		s.observe(f.Element, value, depth+1)
	}
}
