package join

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// placeHits is the short way for the commonest join: one field, the table's key,
// the latest version, the whole row. It settles the plain hits and returns the
// other events, in order, to be asked about in full.
func (j *Join) placeHits(s *scratch, view table.View, events []*event.Event) (rest []*event.Event) {
	finder, ok := view.(table.Finder)
	if !ok || j.probes[0].index != catalog.KeyIndex {
		return events
	}
	s.rows, s.keys = event.KeysOf(s.rows, s.keys[:0], events, j.probes[0].fields[0], j.table.Normalize)
	if !finder.FindRows(s.rows) {
		return events
	}
	if reasons := j.miss.Reasons; reasons != nil {
		for i, e := range events {
			if e.Get(reasons) != nil {
				s.rows[i] = nil // an earlier reason may have to go
			}
		}
	}
	s.rest = event.PutAll(s.rest[:0], events, j.target.into, s.rows)
	j.tally.directHits.Add(int64(len(events) - len(s.rest)))
	return s.rest
}
