package join

import (
	"slices"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/table"
)

// placeHits is the short way for the commonest join: one field, the latest
// version, the whole row. It settles the plain hits and returns the other
// events, in order, to be asked about in full.
func (j *Join) placeHits(s *scratch, view table.View, events []*event.Event) (rest []*event.Event) {
	field, normalize := j.probes[0].fields[0], j.table.Normalize
	queries, keys := slices.Grow(s.queries[:0], len(events))[:len(events)], s.keys[:0]
	for i, e := range events {
		key := e.VerbatimKey(field)
		if key == nil || normalize != 0 {
			start, keyed := len(keys), false
			if keys, keyed = event.AppendKey(keys, e.Get(field), normalize); !keyed {
				return events // they must stay in order, and ask is not much slower
			}
			key = keys[start:]
		}
		queries[i].Key, queries[i].At = key, event.MaxTime
	}
	s.queries, s.keys = queries, keys
	if view.Lookup(j.probes[0].index, queries, events[0].Arena()) != nil {
		return events // asking again reports the error
	}
	rest = s.rest[:0]
	into, reasons := j.target.into, j.miss.all
	for i, e := range events {
		if row := queries[i].Row; row == nil || reasons != nil && e.Get(reasons) != nil || !e.Put(into, row) {
			rest = append(rest, e)
		}
	}
	s.rest = rest
	j.tally.directHits.Add(int64(len(events) - len(rest)))
	return rest
}
