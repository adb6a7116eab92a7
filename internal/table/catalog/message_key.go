package catalog

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// GoesByMessages reports whether the table's keys are those of its topic's messages.
func (t *TableUse) GoesByMessages() bool { return t.Spec.Topic != "" && t.Spec.Key == nil }

// SeekBy notes that a step seeks the table's rows by their key, with these fields of events.
func (t *TableUse) SeekBy(fields []string, p *config.Pipeline) {
	byMessage := slices.Equal(fields, []string{event.KeyName})
	decodes := slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return in.KeyFormat != "" })
	if t.GoesByMessages() && (!byMessage || decodes) {
		t.ByField = true
	}
}

// AppendStructKey appends the key of the row that a text such as Struct{id=1} names.
// ok is false for other texts, and if the table keeps such keys as text.
func (t *TableUse) AppendStructKey(dst, text []byte) (key []byte, ok bool) {
	if t.Spec.KeyFormat == "text" || slices.Contains(t.Spec.Key, event.KeyName) {
		return nil, false
	}
	return event.AppendStructKey(dst, text, t.Normalize)
}

// MayBeStruct spares most values a call of AppendStructKey.
func MayBeStruct(value []byte) bool { return bytes.HasPrefix(value, []byte(`"Struct{`)) }
