package join

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// Warm implements operator.Warmer.
func (j *Join) Warm(tables *catalog.Tables, events []*event.Event) {
	warmer, ok := tables.Views[j.table.Number].(table.Warmer)
	first := &j.probes[0]
	if !ok || j.each != nil || first.words != nil || first.index != catalog.KeyIndex {
		return
	}
	s := j.scratch.Get().(*scratch)
	defer j.scratch.Put(s)
	s.queries, s.keys = s.queries[:0], s.keys[:0]
	for _, e := range events {
		start := len(s.keys)
		keyed := false
		s.keys, keyed = e.AppendKey(s.keys, first.fields, j.table.Normalize)
		if keyed {
			s.queries = append(s.queries, table.Query{Key: s.keys[start:]})
		}
	}
	warmer.Warm(s.queries)
}
