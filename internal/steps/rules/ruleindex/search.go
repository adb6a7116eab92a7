package ruleindex

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// Search looks up a few dozen events together, so that their cache misses overlap.
// It keeps its memory from one Run to the next.
type Search struct {
	unguarded []int32
	tokens    []expr.Token // by event
	filed     [][]int32    // by field, and then by event
	merged    []int32
}

// Run looks up the events.
func (s *Search) Run(x *Index, events []*event.Event) {
	tokens := slices.Grow(s.tokens[:0], len(events))[:len(events)]
	filed := s.filed[:0]
	for i := range x.fields {
		f := &x.fields[i]
		f.probe.Tokens(tokens, events)
		for _, token := range tokens {
			filed = append(filed, f.find(token))
		}
	}
	s.unguarded, s.tokens, s.filed = x.unguarded, tokens, filed
}

// Found returns the lists of conditions that the last Run found, in no order.
func (s *Search) Found() [][]int32 { return s.filed }

// Candidates returns, in order, at least those conditions whose guards all admit
// the i-th event. The result must not be written to, and lasts until the next call.
func (s *Search) Candidates(i int) []int32 {
	candidates := s.unguarded
	lists := min(len(s.unguarded), 1)
	for ; i < len(s.filed); i += len(s.tokens) {
		if len(s.filed[i]) == 0 {
			continue
		}
		lists++
		switch lists {
		case 1:
			candidates = s.filed[i]
		case 2:
			candidates = append(append(s.merged[:0], candidates...), s.filed[i]...)
		default:
			candidates = append(candidates, s.filed[i]...)
		}
	}
	if lists < 2 {
		return candidates
	}
	s.merged = candidates
	slices.Sort(candidates)
	return slices.Compact(candidates)
}
