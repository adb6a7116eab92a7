package spool

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

// maxShownBytes is how much of a refused event an error shows.
const maxShownBytes = 200

// Refusal is an event that a destination will never take.
type Refusal struct {
	Event  []byte
	Reason string
}

// Unhandled returns the error that ends a run with no on_error output.
func (r Refusal) Unhandled() error {
	shown := string(r.Event)
	if len(shown) > maxShownBytes {
		shown = strings.ToValidUTF8(shown[:maxShownBytes], "") + "..."
	}
	return fmt.Errorf("%s, in the event %s (set on_error to keep going)", r.Reason, shown)
}

// refusals are those of one try. There may be as many as there are events, so they are kept
// in a parcel. Each is a line with the reason as a JSON string, a tab and the event.
type refusals struct {
	mu sync.Mutex
	parcel
}

func (r *refusals) add(text []byte, reason error) error {
	line := event.AppendString(nil, strings.ToValidUTF8(reason.Error(), "\uFFFD"))
	line = append(append(append(line, '\t'), text...), '\n')
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.write(line) {
		return nil
	}
	_, err := r.cut()
	return err
}

// each hands the refusals to report, some at a time, which are valid during the call.
func (r *refusals) each(report func([]Refusal) error) error {
	if _, err := r.cut(); err != nil {
		return err
	}
	var batch connector.Batch
	for number := range r.Len() {
		var err error
		batch, err = r.Read(number, batch)
		if err != nil {
			return err
		}
		var some []Refusal
		for line := range batch.All() {
			reason, text, _ := bytes.Cut(line, []byte("\t"))
			some = append(some, Refusal{Event: text, Reason: string(event.Text(reason))})
		}
		if err := report(some); err != nil {
			return err
		}
	}
	return nil
}
