package aggregate

import (
	"bytes"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// field is a compiled of or by. The zero value names nothing, and every event has that.
type field struct {
	path    *event.Path
	special *expr.Program // for a name that only expressions know
	whole   bool
}

func compileField(name string, layout *event.Layout) (f field, err error) {
	switch name {
	case "":
	case config.WholeEvent:
		f.whole = true
	case "_time", "_input":
		f.special, err = expr.Compile(name, layout)
	default:
		f.path = layout.Path(name)
	}
	return f, err
}

var anyValue = []byte("true")

func (f *field) read(e *event.Event, lookup expr.Lookup) ([]byte, error) {
	switch {
	case f.path != nil:
		return e.Get(f.path), nil
	case f.special != nil:
		return f.special.Value(e, lookup)
	case f.whole:
		return wholeEvent(e), nil
	}
	return anyValue, nil
}

var revisionName = []byte(`"` + config.Revision + `"`)

// wholeEvent leaves out which revision of a result the event is, since that depends on
// the order in which things arrived.
func wholeEvent(e *event.Event) []byte {
	text := e.JSON()
	if !bytes.Contains(text, revisionName) {
		return text
	}
	kept := append(e.Arena().Tail(), '{')
	for name, value := range event.Members(text) {
		if !bytes.Equal(name, revisionName) {
			kept = event.AppendMember(kept, name, value)
		}
	}
	return e.Arena().Keep(append(kept, '}'))
}
