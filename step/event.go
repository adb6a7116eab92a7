package step

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Event is a JSON object on its way through the steps. It is valid until the
// handler returns. A field is named by a dotted path. One that is null or absent
// reads as zero; one of the wrong type does too, and fails the handler.
type Event struct {
	call  *host.Call
	event *event.Event
}

func (e Event) get(field string) []byte { return e.event.Get(e.call.Path(field)) }

// Has reports whether a field is there and is not null.
func (e Event) Has(field string) bool { return !event.IsNull(e.get(field)) }

// Text returns a text field. Any other value is given as its JSON.
func (e Event) Text(field string) string {
	if value := e.get(field); !event.IsNull(value) {
		return string(event.Text(value))
	}
	return ""
}

// Int returns a field that holds a whole number, such as 3 or 3.0.
func (e Event) Int(field string) int64 {
	value := e.get(field)
	if event.IsNull(value) {
		return 0
	}
	var room [32]byte
	digits, _ := event.AppendKey(room[:0], value, 0)
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || !event.IsNumber(value) {
		e.call.Fail(fmt.Errorf("%s is %.40s, not a whole number of 64 bits", field, value))
		return 0
	}
	return n
}

// Float returns a field that holds a number.
func (e Event) Float(field string) float64 { return Field[float64](e, field) }

// Field returns a field as any type that encoding/json can decode it to.
func Field[T any](e Event, field string) (v T) {
	if value := e.get(field); !event.IsNull(value) {
		if err := unmarshal(value, &v); err != nil {
			e.call.Fail(fmt.Errorf("%s is %.40s, which cannot be read as %T", field, value, v))
		}
	}
	return v
}

// Decode decodes the whole event as json.Unmarshal does.
func (e Event) Decode(into any) error { return json.Unmarshal(e.event.JSON(), into) }

// JSON returns a copy of the event's text. Keep that in state to emit it later.
func (e Event) JSON() json.RawMessage { return bytes.Clone(e.event.JSON()) }

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) { return e.JSON(), nil }

// Input returns the name of the input that the event came from.
func (e Event) Input() string { return e.event.Input }

// Provisional reports whether the event is an earlier step's early result, or its notice
// that a result is deleted. The handler may edit, drop or route it as any other, but its
// changes to state and timers are not kept, and what it emits is provisional too.
func (e Event) Provisional() bool { return e.event.Change == event.Provisional }

// Retracted reports whether the event is a copy of one that came before, and that an earlier
// step now takes back. Its revision, if it has one, comes next. It is never written out.
//
// [Windows.Add] removes the value for such an event. Other changes to state and timers are
// kept only if the step has called [Setup.HandlesRetractions]. If not, what the handler
// emits is retracted in turn.
func (e Event) Retracted() bool { return e.event.Change == event.Retraction }

// Withdraw takes back an event that the step emitted before. Emit it again with the text and
// the time that it had, and then call this. Outputs get it with _deleted: true, and later
// steps no longer count it. The step must have called [Setup.Withdraws].
func (e Event) Withdraw() { e.call.Task.Withdraw(e.event) }

// Set sets a field to v as encoding/json encodes it.
func (e Event) Set(field string, v any) {
	if value := marshalValid(e.call, field, v); value != nil {
		e.call.Fail(e.event.Set(e.call.Path(field), e.event.Arena().Copy(value)))
	}
}

// Remove removes a field, if it is there.
func (e Event) Remove(field string) { e.event.Remove(e.call.Path(field)) }

// SetTime sets the time by which later steps see the event. It moves no
// watermark, so an earlier time may make the event late.
func (e Event) SetTime(at time.Time) { e.event.Time = event.TimeOf(at) }

// MessageKey returns a copy of the key of the topic record that the event came from, or nil.
func (e Event) MessageKey() []byte {
	if e.event.Message == nil {
		return nil
	}
	return bytes.Clone(e.event.Message.Key)
}

// SetMessageKey sets the key that a topic output with no key setting writes. An
// event that a timer emits has none until then.
func (e Event) SetMessageKey(key []byte) {
	message := event.Message{Timestamp: event.NoTime}
	if e.event.Message != nil {
		message = *e.event.Message
	}
	message.Key = bytes.Clone(key)
	message.KeyJSON = nil
	e.event.Message = &message
}

// Drop has the event go no further.
func (e Event) Drop() { e.event.Fate = event.Dropped }

// Route sends the event to an output, in place of the next step.
func (e Event) Route(to Output) {
	if !to.declared {
		e.call.Fail(errors.New("an event was routed to an Output that did not come from Setup.Output"))
	}
	e.event.Route(to.number)
}
