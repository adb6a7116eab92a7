// Package ruleindex picks, of many conditions, the few that an event can meet.
package ruleindex

import (
	"math"

	"example.com/garnish/internal/expr"
)

// Index files each condition under one of its guards. It never changes.
type Index struct {
	fields    []field
	unguarded []int32
}

// New indexes conditions, given the guards of each. They are numbered from 0.
func New(conditions [][]expr.Guard) *Index {
	index, spread := new(Index), spreadOf(conditions)
	var paths []expr.Term
	byPath := map[string]map[expr.Token][]int32{}
	for i, guards := range conditions {
		rule := int32(i)
		if len(guards) == 0 {
			index.unguarded = append(index.unguarded, rule)
		}
		for _, term := range spread.rarest(guards) {
			rules := byPath[term.Name]
			if rules == nil {
				rules = map[expr.Token][]int32{}
				byPath[term.Name], paths = rules, append(paths, term)
			}
			if filed := rules[term.Token]; len(filed) == 0 || filed[len(filed)-1] != rule {
				rules[term.Token] = append(filed, rule)
			}
		}
	}
	for _, term := range paths {
		index.fields = append(index.fields, newField(term.Path, byPath[term.Name]))
	}
	return index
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
