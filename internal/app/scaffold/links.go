package scaffold

import (
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// kind is how a link's columns stand to the table's rows.
type kind int

const (
	oneRow   kind = iota // they name one row
	versions             // they do with the table's time
	many                 // they name several, and the first column names one
	repeated             // nothing names one row
)

// link is a way to look up a table by the fields of another sample.
type link struct {
	from, table     *sample
	fields, columns []*column
	kind            kind

	normalize              event.Normalize
	hits, exactHits, reach float64
	likeness, score        float64
	doubtful               bool // the values may agree by chance
}

func byScore(a, b link) int { return cmp.Compare(b.score, a.score) }

// linksOf returns the believable links. With timed, events can pick versions.
func linksOf(from, table *sample, timed bool) (links []link) {
	var parts []link // those to columns whose values repeat
	for _, c := range table.columns {
		if c.array != "" || 2*c.filled < table.rows || c.filled == 0 {
			continue
		}
		unique := nearlyAll(c.distinct(), c.filled)
		for _, field := range from.columns {
			l := link{from: from, table: table, fields: []*column{field}, columns: []*column{c}, likeness: likeness(field, table, c)}
			if field.array != "" && from.inElement || !unique && l.likeness < similarName {
				continue
			}
			l.measure()
			if !l.judge() {
				continue
			}
			if unique {
				links = append(links, l)
			} else {
				parts = append(parts, l)
			}
		}
	}
	return append(links, linksOfParts(parts, timed)...)
}

// nearlyAll allows for the few repeats that real tables have.
func nearlyAll(part, whole int) bool { return 100*part >= 98*whole }

// judge scores a link, and reports whether it is believable. Values decide.
// Names break ties, and vouch for what could be chance or a sample too small.
func (l *link) judge() bool {
	field := l.fields[0]
	key := l.columns[0]
	named := l.likeness >= similarName
	own := l.from.isOwnID(field)
	l.score = l.hits + 0.3*l.reach + 0.5*l.likeness - 0.05*float64(l.from.depth)
	switch {
	case l.likeness >= sameName && l.table.partial && l.hits < 0.2 && nearlyAll(key.distinct(), key.filled):
		l.doubtful = true
		return true
	case named:
		return l.hits >= 0.2
	case !key.counts():
		l.doubtful = l.table.time != nil && key == l.table.time.column
		if l.doubtful {
			l.score -= 0.5
		}
		return l.hits >= 0.5 || l.table.partial && l.hits >= 0.05
	}
	l.doubtful = true
	l.score -= 0.4
	if own {
		l.score -= 0.4
		return l.hits >= 0.5 && field.path == key.path
	}
	return l.hits >= 0.9 && (l.reach >= 0.6 || l.likeness >= keyLike && l.reach >= 0.25)
}

// linksOfParts makes what it can of columns that do not name a row alone: a key
// of two, a key with versions, or else all the rows that match.
func linksOfParts(parts []link, timed bool) (links []link) {
	const maxParts = 8
	slices.SortStableFunc(parts, byScore)
	parts = parts[:min(len(parts), maxParts)]
	for i, a := range parts {
		for _, b := range parts[i+1:] {
			if pair, ok := pairOf(a, b); ok {
				links = append(links, pair)
			}
		}
		table := a.table
		key := a.columns[0]
		switch {
		case timed && table.time != nil && key != table.time.column && table.isKey(key, table.time.column):
			a.kind = versions
			a.score -= 0.45
		case table.isOwnID(table.columns[0]):
			a.kind = many
			a.score -= 0.7
		default:
			a.kind = repeated
			a.score -= 0.7
		}
		links = append(links, a)
	}
	return links
}

func (s *sample) isKey(columns ...*column) bool { return nearlyAll(len(s.index(columns, 0)), s.rows) }

func pairOf(a, b link) (pair link, ok bool) {
	pair = link{from: a.from, table: a.table, fields: slices.Concat(a.fields, b.fields), columns: slices.Concat(a.columns, b.columns)}
	if a.fields[0] == b.fields[0] || a.fields[0].array+b.fields[0].array != "" || !a.table.isKey(pair.columns...) {
		return pair, false
	}
	pair.measure()
	pair.score = (a.score+b.score-a.hits-b.hits)/2 + pair.hits - 0.2
	return pair, pair.hits >= 0.5
}
