// Package delta finds and shows the differences between two events.
package delta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/garnish/internal/data/event"
)

// Change is one field that differs. A side on which it is absent is nil.
type Change struct {
	Field  string          `json:"field"` // a dotted path
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Between compares two valid JSON objects, and goes into the objects that both
// have. The order of members and the spelling of values do not count.
func Between(before, after []byte) []Change { return appendChanges(nil, "", before, after) }

func appendChanges(changes []Change, prefix string, before, after []byte) []Change {
	if bytes.Equal(before, after) {
		return changes
	}
	var names []string
	sides := map[string][2][]byte{}
	for side, object := range [2][]byte{before, after} {
		for quoted, value := range event.Members(object) {
			name := string(event.Text(quoted))
			values, known := sides[name]
			if !known {
				names = append(names, name)
			}
			values[side] = value
			sides[name] = values
		}
	}
	for _, name := range names {
		a, b := sides[name][0], sides[name][1]
		switch {
		case a != nil && b != nil && a[0] == '{' && b[0] == '{':
			changes = appendChanges(changes, prefix+name+".", a, b)
		case !Equal(a, b):
			changes = append(changes, Change{Field: prefix + name, Before: bytes.Clone(a), After: bytes.Clone(b)})
		}
	}
	return changes
}

// Equal reports whether two values, or absent fields, mean the same.
func Equal(a, b []byte) bool {
	switch {
	case bytes.Equal(a, b):
		return true
	case a == nil || b == nil:
		return false
	case event.IsNumber(a) && event.IsNumber(b):
		return event.CompareNumbers(a, b) == 0
	case a[0] != b[0]:
		return false
	case a[0] == '{':
		return Between(a, b) == nil
	case a[0] == '[':
		return slices.EqualFunc(slices.Collect(event.Elements(a)), slices.Collect(event.Elements(b)), Equal)
	}
	return bytes.Equal(event.Text(a), event.Text(b))
}

func (c Change) String() string {
	name := Name(c.Field)
	switch {
	case c.Before == nil:
		return fmt.Sprintf("+ %s: %s", name, Show(c.After))
	case c.After == nil:
		return fmt.Sprintf("- %s: %s", name, Show(c.Before))
	default:
		return fmt.Sprintf("~ %s: %s -> %s", name, Show(c.Before), Show(c.After))
	}
}

// Name quotes a name that a terminal might not show as it is.
func Name(name string) string {
	if name == "" || strings.TrimSpace(name) != name || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Show returns a value for a person: on one line, cut short if it is very long,
// and with the characters that cannot be seen spelt out.
func Show(value []byte) string {
	const maxBytes = 400
	if value == nil {
		return "nothing"
	}
	var text strings.Builder
	for _, r := range string(event.Compact(value, new(event.Arena))) {
		if text.Len() >= maxBytes {
			return text.String() + "..."
		}
		if unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}
