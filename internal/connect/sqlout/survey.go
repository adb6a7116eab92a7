package sqlout

import (
	"bytes"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

// maxCreatedColumns is about what all three databases allow.
const maxCreatedColumns = 1000

// kind is what all the values of a field have in common.
type kind uint8

const (
	kindUnknown kind = iota // all were null
	kindText
	kindNumber
	kindBoolean
	kindTime
	kindNested
	kindMixed
)

// markKinds are those of the fields that steps add to a few events, which may not be among the first.
var markKinds = map[string]kind{
	"_miss": kindNested, "_rule_errors": kindNested, config.Revision: kindNumber,
	config.Deleted: kindBoolean, config.Incomplete: kindBoolean, config.WindowFinal: kindBoolean,
}

// field is what is known of one, from which its column's type is chosen.
type field struct {
	name  string
	path  *event.Path // nil unless the settings name it
	isKey bool
	kind  kind
	// wholeDigits and places are the most that a number has had before and after its point.
	wholeDigits, places int
}

// survey learns the fields of events.
type survey struct {
	fields []*field
	byName map[string]*field
	named  []*field // by the settings
	keyed  bool
	closed bool // there are no fields but the named
	sawRow bool
}

func newSurvey(settings Settings) *survey {
	s := &survey{byName: map[string]*field{}, keyed: len(settings.Key) > 0, closed: settings.Columns != nil}
	for _, name := range slices.Concat(settings.Key, settings.Columns) {
		if f := s.field([]byte(name)); f != nil && f.path == nil {
			f.path = event.ParsePath(name)
			f.isKey = slices.Contains(settings.Key, name)
			s.named = append(s.named, f)
		}
	}
	return s
}

// field returns nil for one that is to have no column.
func (s *survey) field(name []byte) *field {
	if known := s.byName[string(name)]; known != nil {
		return known
	}
	isSpent := s.keyed && !s.closed && string(name) == config.Deleted
	if isSpent || len(s.fields) > maxCreatedColumns {
		return nil
	}
	f := &field{name: string(name), kind: markKinds[string(name)]}
	s.byName[f.name] = f
	s.fields = append(s.fields, f)
	return f
}

func (s *survey) observe(object []byte) {
	if s.keyed && isMarkedDeleted(object) {
		return
	}
	s.sawRow = true
	for _, f := range s.named {
		f.observe(f.path.In(object))
	}
	if s.closed {
		return
	}
	for name, value := range event.Members(object) {
		if f := s.field(event.Text(name)); f != nil && f.path == nil {
			f.observe(value)
		}
	}
}

func (f *field) observe(value []byte) {
	if event.IsNull(value) || debezium.IsPlaceholder(value) {
		return
	}
	switch seen := f.kindOf(value); {
	case f.isKey && seen == kindNested: // the event will be refused
	case f.kind == kindUnknown, f.kind == seen:
		f.kind = seen
	case f.kind == kindTime && seen == kindText:
		f.kind = kindText
	default:
		f.kind = kindMixed
	}
}

func (f *field) kindOf(value []byte) kind {
	switch value[0] {
	case '{', '[':
		return kindNested
	case 't', 'f':
		return kindBoolean
	case '"':
		if f.kind != kindText && isInstant(event.Text(value)) {
			return kindTime
		}
		return kindText
	}
	var scratch [40]byte
	number := event.ParseScientific(scratch[:0], value)
	f.wholeDigits = max(f.wholeDigits, number.Point)
	f.places = max(f.places, len(number.Digits)-number.Point)
	return kindNumber
}

// isInstant reports whether text is an RFC 3339 time that every database can hold exactly.
func isInstant(text []byte) bool {
	var at time.Time
	if bytes.IndexByte(text, 'T') != len(time.DateOnly) || at.UnmarshalText(text) != nil {
		return false
	}
	year := at.UTC().Year()
	return at.Nanosecond()%int(time.Microsecond) == 0 && year >= 1 && year <= 9999
}
