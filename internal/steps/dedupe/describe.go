package dedupe

import (
	"cmp"
	"encoding/json"
	"slices"

	"example.com/garnish/internal/data/event"
)

// description is a key's state as people see it. A span is a time, or two with a slash between them.
type description struct {
	Seen    string                `json:"seen,omitempty"`
	Earlier map[event.Time]string `json:"earlier,omitempty"` // by their ends
	Passed  map[event.Time]pass   `json:"passed,omitempty"`
}

// Describe implements operator.Describer. It looks wherever spans may lie, since they may not have been moved.
func (in *instance) Describe(key []byte) []byte {
	parts := slices.Concat(in.byKey.all(key), in.byTime.all(key))
	slices.SortFunc(parts, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var spans []span
	for _, part := range parts {
		spans = insertSpan(spans, part, max(in.reach, 1))
	}
	d := description{Earlier: map[event.Time]string{}, Passed: map[event.Time]pass{}}
	for i, s := range spans {
		if i == len(spans)-1 {
			d.Seen = s.String()
		} else {
			d.Earlier[s.to] = s.String()
		}
	}
	for at, stored := range in.passes.byTime.from(key, event.NoTime) {
		d.Passed[at], _ = readPass(stored)
	}
	if len(spans) == 0 && len(d.Passed) == 0 {
		return nil
	}
	text, _ := json.Marshal(d) // numbers and strings always encode
	return text
}

func (s span) String() string {
	text := s.from.AppendRFC3339(nil)
	if s.to != s.from {
		text = s.to.AppendRFC3339(append(text, '/'))
	}
	return string(text)
}
