// Package ruleindex picks, of many conditions, the few that an event can meet.
package ruleindex

import (
	"math"
	"slices"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/expr"
)

// Index files each condition under one of its guards. It never changes.
type Index struct {
	fields    []*field
	unguarded []int32
}

// field is the conditions that are filed under the values of one path.
type field struct {
	path  *event.Path
	rules map[expr.Token][]int32 // each in order
}

// New indexes conditions, given the guards of each. They are numbered from 0.
func New(conditions [][]expr.Guard) *Index {
	index, spread, fields := new(Index), spreadOf(conditions), map[string]*field{}
	for i, guards := range conditions {
		rule := int32(i)
		if len(guards) == 0 {
			index.unguarded = append(index.unguarded, rule)
		}
		for _, term := range spread.rarest(guards) {
			f := fields[term.Name]
			if f == nil {
				f = &field{path: term.Path, rules: map[expr.Token][]int32{}}
				fields[term.Name], index.fields = f, append(index.fields, f)
			}
			if filed := f.rules[term.Token]; len(filed) == 0 || filed[len(filed)-1] != rule {
				f.rules[term.Token] = append(filed, rule)
			}
		}
	}
	return index
}

// Candidates returns, in order, at least those conditions whose guards all admit
// the event. The result must not be written to, and may be in *scratch.
func (x *Index) Candidates(e *event.Event, scratch *[]int32) []int32 {
	candidates, lists := x.unguarded, min(len(x.unguarded), 1)
	for _, f := range x.fields {
		filed := f.rules[expr.TokenOf(e.Get(f.path))]
		if len(filed) == 0 {
			continue
		}
		switch lists++; lists {
		case 1:
			candidates = filed
		case 2:
			candidates = append(append((*scratch)[:0], candidates...), filed...)
		default:
			candidates = append(candidates, filed...)
		}
	}
	if lists < 2 {
		return candidates
	}
	*scratch = candidates
	slices.Sort(candidates)
	return slices.Compact(candidates)
}

// spread has the values that conditions name for each path. With no events to go
// by, they are taken to be all the values there are, and equally likely.
type spread map[string]map[expr.Token]bool

func spreadOf(conditions [][]expr.Guard) spread {
	s := spread{}
	for _, guards := range conditions {
		for _, guard := range guards {
			for _, term := range guard {
				if s[term.Name] == nil {
					s[term.Name] = map[expr.Token]bool{}
				}
				s[term.Name][term.Token] = true
			}
		}
	}
	return s
}

// rarest returns the guard that is likely to admit the fewest events.
func (s spread) rarest(guards []expr.Guard) (best expr.Guard) {
	least := math.Inf(1)
	for _, guard := range guards {
		var share float64
		for _, term := range guard {
			share += 1 / float64(len(s[term.Name]))
		}
		if share < least {
			best, least = guard, share
		}
	}
	return best
}
