package file

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/data/source"
)

// The Mark of a follower's positions is a followMark in JSON. In version 2, which
// is for many files, markChanges follow it. Each chunk's mark then extends the
// last one's and shares its memory, so a chunk costs the same for any number of files.
const (
	wholeMarkVersion    = 1
	changingMarkVersion = 2
	maxWholeTails       = 16
)

// followMark says where a follower stands in every file. In Tails[Current], the
// position's own offset and line count instead.
type followMark struct {
	Version int        `json:"v"`
	Tails   []tailMark `json:"tails"`
	Current int        `json:"current"`
}

// tailMark is what is stored about a tail.
type tailMark struct {
	Path string          `json:"path"`
	ID   string          `json:"id"`
	At   source.Position `json:"at"`
	// Known is an offset up to which the file was seen to have records.
	Known int64 `json:"known"`
	Away  bool  `json:"away,omitempty"`
}

// markChange replaces some of the Tails, by index, and Current.
type markChange struct {
	Tails   map[int]tailMark `json:"tails"`
	Current int              `json:"current"`
}

// marker spells one follower's marks.
type marker struct {
	text       strings.Builder
	tails      []*tail // those that text is about
	wholeBytes int     // of its followMark
}

func (m *marker) encode(tails []*tail, current int) string {
	if len(tails) <= maxWholeTails || m.text.Len() > 2*m.wholeBytes || !slices.Equal(tails, m.tails) {
		m.reset(tails, current)
		return m.text.String()
	}
	change := markChange{Tails: map[int]tailMark{}, Current: current}
	for i, t := range tails {
		if !t.marked {
			change.Tails[i], t.marked = t.mark(), true
		}
	}
	encoded, _ := json.Marshal(change) // it is plain data
	m.text.Write(encoded)
	return m.text.String()
}

func (m *marker) reset(tails []*tail, current int) {
	whole := followMark{Version: wholeMarkVersion, Current: current}
	if len(tails) > maxWholeTails {
		whole.Version = changingMarkVersion
	}
	for _, t := range tails {
		whole.Tails = append(whole.Tails, t.mark())
		t.marked = true
	}
	encoded, _ := json.Marshal(whole) // it is plain data
	m.text.Reset()
	m.text.Write(encoded)
	m.tails = append(m.tails[:0], tails...)
	m.wholeBytes = len(encoded)
}

// decodeMark returns a mark with its changes applied. It leaves those of a newer
// version alone.
func decodeMark(text string) (m followMark, err error) {
	values := json.NewDecoder(strings.NewReader(text))
	if err := values.Decode(&m); err != nil {
		return m, err
	}
	for m.Version == changingMarkVersion && values.More() {
		var change markChange
		if err := values.Decode(&change); err != nil {
			return m, err
		}
		for i, t := range change.Tails {
			if i < 0 || i >= len(m.Tails) {
				return m, fmt.Errorf("it has no file %d", i)
			}
			m.Tails[i] = t
		}
		m.Current = change.Current
	}
	return m, nil
}
