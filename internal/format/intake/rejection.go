package intake

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

// Rejection is a bad event or row, as the on_error output gets it.
type Rejection struct {
	Source string      // the input or table, or the output that refused the event
	Place  event.Place // zero for a refused event
	Step   string
	Err    error
	Raw    []byte
	// TopicID is set for a row from a topic. It is not part of the report.
	TopicID string
}

// Position says where the record is.
func (r Rejection) Position() string {
	if r.Place == (event.Place{}) {
		return "output " + r.Source
	}
	return r.Place.String()
}

// JSON returns the rejection as one object. What it says of the record goes through
// redact, unless that is nil. The record itself stays as it is.
func (r Rejection) JSON(redact func(string) string) []byte {
	position := r.Position()
	message := r.Err.Error()
	if redact != nil {
		position = redact(position)
		message = redact(message)
	}
	object := []byte{'{'}
	add := func(name, text string) {
		object = append(event.AppendString(event.AppendComma(object), name), ':')
		object = event.AppendString(object, strings.ToValidUTF8(text, "\uFFFD"))
	}
	add("source", r.Source)
	add("position", position)
	add("step", r.Step)
	add("error", message)
	if utf8.Valid(r.Raw) {
		add("raw", string(r.Raw))
	} else {
		add("raw_base64", base64.StdEncoding.EncodeToString(r.Raw))
	}
	return append(object, '}')
}
