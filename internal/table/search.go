package table

import (
	"bytes"
	"slices"
	"sync"

	"example.com/garnish/internal/data/event"
)

// search answers one query through an index other than the table's key. An index
// only suggests row keys; the version in force of each is then checked against
// the entry, so an entry that has gone stale never matches.
type search struct {
	reader
	index *index
	query *Query
	at    event.Time

	all   *[]match  // every match, or nil if only the best is wanted
	best  rangeItem // of the row in query. It has an entry only in a Range index
	steps int64     // postings read and rows tried
}

type match struct {
	key, row []byte
	since    event.Time
}

var matchLists = sync.Pool{New: func() any { return new([]match) }}

func (s *search) run() {
	q := s.query
	s.at = s.instant(q)
	if s.at < s.horizon {
		// A row that has expired might have been the best match.
		q.miss(HistoryExpired)
		return
	}
	q.miss(UnknownKey)
	switch s.index.match {
	case Exact:
		s.visitPostings(s.arena.Keep(append(s.index.appendNumber(s.arena.Tail()), q.Key...)))
	case Prefix:
		s.visitPrefixes()
	case CIDR:
		s.visitNetworks()
	case Range:
		s.visitRanges()
	}
}

func (s *search) appendAll(rows [][]byte) [][]byte {
	list := matchLists.Get().(*[]match)
	s.all = list
	s.run()
	*list = slices.DeleteFunc(*list, func(m match) bool { return s.query.Exceeds(m.since) })
	if len(*list) == 0 && s.query.Miss == Hit {
		s.query.miss(TooOld)
	}
	parts := s.schema.keyParts
	slices.SortFunc(*list, func(a, b match) int { return event.CompareKeys(a.key, b.key, parts) })
	for i, m := range *list {
		if i == 0 {
			s.query.Row, s.query.Since = m.row, m.since
		} else if bytes.Equal(m.key, (*list)[i-1].key) {
			continue
		}
		rows = append(rows, m.row)
	}
	clear(*list)
	*list = (*list)[:0]
	matchLists.Put(list)
	return rows
}

// hasBest reports whether a row is in hand that worse matches need not be tried against.
func (s *search) hasBest() bool { return s.all == nil && s.query.Miss == Hit }

func (s *search) visitPrefixes() {
	text := s.query.Key
	key := s.arena.Keep(append(s.index.appendNumber(s.arena.Tail()), text...))
	for _, length := range slices.Backward(s.Shapes[s.index.number]) {
		if length <= len(text) && !s.hasBest() {
			s.visitPostings(key[:len(key)-len(text)+length])
		}
	}
}

func (s *search) visitNetworks() {
	address, ok := event.ParseAddress(s.query.Key)
	if !ok {
		return
	}
	for _, shape := range slices.Backward(s.Shapes[s.index.number]) {
		if network, ok := networkOfShape(address, shape); ok && !s.hasBest() {
			s.visitPostings(s.arena.Keep(appendNetwork(s.index.appendNumber(s.arena.Tail()), network)))
		}
	}
}

func (s *search) visitPostings(entry []byte) {
	posting := s.find(entry, isPosting)
	if s.all == nil && posting.link != 0 && s.tryItem(entry, rangeItem{key: s.read(posting.link).body}) {
		return
	}
	l, wasteBefore := list{name: entry, entry: entry}, s.waste()
	s.walkPostings(l, posting)
	s.countWaste(l, s.waste()-wasteBefore)
}

func (s *search) walkPostings(l list, posting record) {
	var sieve *sieve
	for count := 0; posting.exists(); count++ {
		if count == shortList {
			sieve = s.sieveOf(l)
		}
		if sieve != nil && posting.offset < sieve.mark {
			sifting{search: s, sieve: sieve, entry: l.entry}.run()
			return
		}
		item := rangeItem{key: posting.body}
		switch {
		case !s.couldWin(item):
			s.steps++
		case s.tryItem(l.entry, item) && s.all == nil && posting.link == 0:
			return // no earlier posting has a lesser key
		}
		posting = s.read(posting.previous)
	}
}

func (s *search) couldWin(item rangeItem) bool {
	return !s.hasBest() || item.beats(s.best, s.schema.keyParts)
}

// tryItem is try for a range, or for a posting of an entry.
func (s *search) tryItem(entry []byte, item rangeItem) bool {
	s.steps++
	if entry == nil {
		entry = item.entry
	}
	taken := s.try(entry, item.key)
	if taken {
		s.best = item
	}
	return taken
}

// try takes a row if its version in force has this entry in the index. If not, it
// notes the reason.
func (s *search) try(entry, key []byte) bool {
	q, head := s.query, s.find(key, 0)
	version := s.inForce(head, s.at)
	switch {
	case version.live():
		row := s.body(&version)
		if !s.hasEntry(entry, key, row) {
			return false
		}
		if version.endedBy(s.at) {
			if q.Miss != Hit {
				q.Miss = Expired
			}
			return false
		}
		q.Row = row
		q.Since = version.time
		q.Miss = Hit
		if s.all != nil {
			*s.all = append(*s.all, match{key, row, version.time})
		}
		return true
	case q.Miss == Hit || q.Miss == Expired:
	case version.exists():
		if reason := s.schema.absence(&version); reason != q.Miss && s.hasEntry(entry, key, s.lastBody(version)) {
			q.Miss = reason
		}
	case q.Miss == UnknownKey:
		if first := s.earliest(head); s.hasEntry(entry, key, s.body(&first)) {
			q.Miss = NotYetValid
		}
	}
	return false
}

func (s *search) hasEntry(entry, key, row []byte) bool {
	if s.index.columns == nil || !s.Rewritten {
		return true // an entry goes stale only when its row's columns change
	}
	actual, _, _ := s.index.appendEntry(s.arena.Tail(), key, row)
	return bytes.Equal(actual, entry)
}
