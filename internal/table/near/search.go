// Package near finds out why keys miss: it looks for rows that they almost match.
//
// It reads a bounded number of a table's rows, and compares each loosely. Where
// there are more, it also looks up the likeliest other spellings of each key, so
// its time does not depend on the size of the table.
package near

import (
	"bytes"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// Table is a table as a search sees it.
type Table struct {
	View table.View
	// Rows is nil if the table cannot be browsed, and then nothing is searched.
	Rows  iter.Seq2[table.Row, error]
	Count int64
	// Effort is the most rows that a search reads.
	Effort int64
}

// Search is one way of looking keys up in a table.
type Search struct {
	Table
	Index     int      // an exact one
	Columns   []string // of the index; nil for the table's key
	Key       []string // the table's
	Parts     int
	Normalize event.Normalize
}

const (
	bytesPerRow = 256 // so that Effort bounds the bytes read as well
	maxWidths   = 8
	maxMatches  = 5 // for each key
)

// match is a row that a key almost matches.
type match struct {
	kind   string
	needs  event.Normalize
	column string
	key    string // the row's
}

// findings has the matches of each key that was sought, by that key.
type findings struct {
	matches map[string][]match
	read    int64 // rows
	whole   bool  // they were all of the table
}

func (f *findings) add(key string, m match) {
	known := f.matches[key]
	if slices.ContainsFunc(known, func(other match) bool { return other == m || m.column != "" && other.column == m.column }) {
		return
	}
	if len(known) < maxMatches || m.column == "" && known[0].column != "" {
		// The key's own column says more than any other, and so comes first.
		known = append(known, m)
		if m.column == "" {
			slices.SortStableFunc(known, func(a, b match) int { return min(len(a.column), 1) - min(len(b.column), 1) })
		}
		f.matches[key] = known
	}
}

// find gives up quietly on a table that cannot be read, since it only advises.
func (s *Search) find(keys [][]byte) *findings {
	f := &findings{matches: map[string][]match{}}
	if s.Rows == nil || len(keys) == 0 {
		return f
	}
	sought := map[string][]string{} // by their loose form
	for _, key := range keys {
		if _, seen := f.matches[string(key)]; !seen {
			loose := string(s.appendLoose(nil, key))
			f.matches[string(key)], sought[loose] = nil, append(sought[loose], string(key))
		}
	}
	widths := s.scan(f, sought)
	for key := range f.matches {
		if s.has([]byte(key)) {
			f.matches[key] = []match{{kind: late, key: event.KeyString([]byte(key), s.Parts)}}
		} else if !f.whole {
			s.probe(f, []byte(key), widths)
		}
	}
	return f
}

// scan returns some of the lengths that the rows' keys have.
func (s *Search) scan(f *findings, sought map[string][]string) (widths []int) {
	var paths []*event.Path
	for _, column := range s.Columns {
		paths = append(paths, event.ParsePath(column))
	}
	var own, loose, value []byte
	budget := s.Effort * bytesPerRow
	for row, err := range s.Rows {
		budget -= int64(max(len(row.JSON), bytesPerRow))
		if err != nil || budget < 0 {
			return widths
		}
		f.read++
		key, keyed := row.Key, true
		if paths != nil {
			own, keyed = event.AppendKeyIn(own[:0], row.JSON, paths, s.Normalize)
			key = own
		}
		if keyed && s.fits(key) {
			loose = s.appendLoose(loose[:0], key)
			if len(widths) < maxWidths && !slices.Contains(widths, len(key)) {
				widths = append(widths, len(key))
			}
			for _, missed := range sought[string(loose)] {
				s.note(f, []byte(missed), key)
			}
		}
		if s.Parts > 1 {
			continue
		}
		for name, cell := range event.Members(row.JSON) {
			value, keyed = event.AppendKey(value[:0], cell, s.Normalize)
			if _, missed := f.matches[string(value)]; missed && keyed && !bytes.Equal(value, key) {
				f.add(string(value), match{kind: otherColumn, column: string(event.Text(name)), key: event.KeyString(row.Key, max(len(s.Key), 1))})
			}
		}
	}
	f.whole = true
	return widths
}

// fits reports whether a row's key has the search's number of parts. A message's
// key may have any.
func (s *Search) fits(key []byte) bool {
	if s.Parts == 1 {
		return true
	}
	for range s.Parts {
		var ok bool
		_, key, ok = event.CutSized(key)
		if !ok {
			return false
		}
	}
	return len(key) == 0
}

// probe respells one part of the key at a time.
func (s *Search) probe(f *findings, key []byte, widths []int) {
	parts := slices.Collect(event.KeyParts(key, s.Parts))
	for i, part := range parts {
		for _, parts[i] = range respellings(part, widths) {
			other := parts[0]
			if s.Parts > 1 {
				other = nil
				for _, part := range parts {
					other = event.AppendSized(other, part)
				}
			}
			if s.has(other) {
				s.note(f, key, other)
			}
		}
		parts[i] = part
	}
}

func (s *Search) has(key []byte) bool {
	query := []table.Query{{Key: key, At: event.MaxTime}}
	return s.View.Lookup(s.Index, query, new(event.Arena)) == nil && query[0].Row != nil
}

// note records that a key which missed is loosely the same as a row's.
func (s *Search) note(f *findings, missed, key []byte) {
	m := match{kind: normalized, key: event.KeyString(key, s.Parts)}
	theirs := slices.Collect(event.KeyParts(key, s.Parts))
	for i, part := range slices.Collect(event.KeyParts(missed, s.Parts)) {
		kind, needs := compare(part, theirs[i])
		m.needs |= needs
		if kind != normalized {
			m.kind = kind
		}
	}
	if m.kind != normalized || m.needs != 0 {
		f.add(string(missed), m)
	}
}

func (s *Search) appendLoose(dst, key []byte) []byte {
	if s.Parts == 1 {
		return appendLoose(dst, key)
	}
	for part := range event.KeyParts(key, s.Parts) {
		dst = append(appendLoose(dst, part), 0)
	}
	return dst
}
