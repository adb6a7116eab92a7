package scaffold

import (
	"strings"

	"example.com/garnish/internal/data/event"
)

const allNormal = event.Trim | event.Lower | event.NFC

// index is the set of a table's keys.
type index map[string]struct{}

type indexName struct {
	first, last *column
	normalize   event.Normalize
}

// index returns the keys in one or two of the sample's columns.
func (s *sample) index(columns []*column, n event.Normalize) index {
	name := indexName{columns[0], columns[len(columns)-1], n}
	if s.indexes[name] == nil {
		keys := index{}
		for row := range columns[0].cells {
			if key, ok := keyAt(columns, row, n); ok {
				keys[key] = struct{}{}
			}
		}
		s.indexes[name] = keys
	}
	return s.indexes[name]
}

func keyAt(columns []*column, row int, n event.Normalize) (key string, ok bool) {
	parts := make([]string, len(columns))
	for i, c := range columns {
		if row >= len(c.cells) || c.cells[row] == "" {
			return "", false
		}
		parts[i] = c.cells[row]
		if n != 0 {
			parts[i] = string(event.NormalizeKey([]byte(parts[i]), 1, n))
		}
	}
	return strings.Join(parts, "\x00"), true
}

// overlap returns the share of the fields' keys that are in the index, and how
// much of the index they reach, of as much as so many keys could.
func overlap(fields []*column, keys index, n event.Normalize) (hits, reach float64) {
	const maxProbes = 1000
	rows := len(fields[0].cells)
	probes := 0
	found := 0
	reached := index{}
	for i := range min(rows, maxProbes) {
		key, ok := keyAt(fields, i*rows/min(rows, maxProbes), n)
		if !ok {
			continue
		}
		probes++
		if _, hit := keys[key]; hit {
			found++
			reached[key] = struct{}{}
		}
	}
	if found == 0 {
		return 0, 0
	}
	return float64(found) / float64(probes), float64(len(reached)) / float64(min(len(keys), probes))
}

// measure fills in how well a link's values agree, under the least normalize
// that does best without making two keys of the table one.
func (l *link) measure() {
	best, _ := overlap(l.fields, l.table.index(l.columns, allNormal), allNormal)
	if best == 0 {
		return
	}
	exact := l.table.index(l.columns, 0)
	l.hits, l.reach = overlap(l.fields, exact, 0)
	l.exactHits = l.hits
	for _, n := range []event.Normalize{event.Trim, event.Lower, event.NFC, event.Trim | event.Lower, allNormal} {
		if l.hits >= best {
			return
		}
		keys := l.table.index(l.columns, n)
		hits, reach := overlap(l.fields, keys, n)
		if hits > l.hits && len(keys) == len(exact) {
			l.hits = hits
			l.reach = reach
			l.normalize = n
		}
	}
}
