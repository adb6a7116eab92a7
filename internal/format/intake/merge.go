package intake

import (
	"fmt"

	"example.com/garnish/internal/data/event"
)

// Merge gives an event the members of an object. Those that it has keep their places,
// and new ones follow. The names come from data, so each is only ever a field of the
// text: none sets the event's time, key or headers. Null adds nothing.
func Merge(e *event.Event, object []byte) error {
	if event.IsNull(object) {
		return nil
	}
	if object[0] != '{' {
		return fmt.Errorf("only an object can be merged into the event, and this is %s", event.KindOf(object))
	}
	pending := make(map[string][]byte, 8)
	for name, value := range event.Members(object) {
		pending[string(event.Text(name))] = value
	}
	own := e.JSON()
	merged := append(e.Arena().Tail(), '{')
	for name, value := range event.Members(own) {
		replacement, given := pending[string(event.Text(name))]
		switch {
		case !given:
			merged = event.AppendMember(merged, name, value)
		case replacement != nil:
			merged = event.AppendMember(merged, name, replacement)
			pending[string(event.Text(name))] = nil
		}
	}
	for name := range event.Members(object) {
		if value := pending[string(event.Text(name))]; value != nil {
			merged = event.AppendMember(merged, name, value)
			pending[string(event.Text(name))] = nil
		}
	}
	return e.Load(e.Arena().Keep(append(merged, '}')))
}
