// Package ruleindex picks, of many conditions, the few that an event can meet.
package ruleindex

import (
	"maps"
	"math"
	"slices"

	"example.com/garnish/internal/data/expr"
)

// Index files each condition under one of its guards. It never changes.
type Index struct {
	fields    []field
	unguarded []int32
}

// New indexes conditions, given the guards of each. They are numbered from 0.
func New(conditions [][]expr.Guard) *Index {
	index := new(Index)
	drafts := draftsOf(conditions)
	for i, guards := range conditions {
		rule := int32(i)
		if len(guards) == 0 {
			index.unguarded = append(index.unguarded, rule)
		}
		for _, term := range drafts.rarest(guards) {
			d := drafts[term.Name]
			d.filings = append(d.filings, filing{term.Token, rule})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(drafts)) {
		if d := drafts[name]; d.filings != nil {
			index.fields = append(index.fields, newField(d.probe, d.filings))
		}
	}
	return index
}

// draft gathers what one probe's field is made of.
type draft struct {
	probe expr.Probe
	// values are those that conditions name. With no events to go by, they are
	// taken to be all the values there are, and equally likely.
	values  []expr.Token
	filings []filing
}

// drafts has a draft for each probe that a guard names.
type drafts map[string]*draft

func draftsOf(conditions [][]expr.Guard) drafts {
	all := drafts{}
	for _, guards := range conditions {
		for _, guard := range guards {
			for _, term := range guard {
				d := all[term.Name]
				if d == nil {
					d = &draft{probe: term.Probe}
					all[term.Name] = d
				}
				d.values = append(d.values, term.Token)
			}
		}
	}
	for _, d := range all {
		slices.Sort(d.values)
		d.values = slices.Compact(d.values)
	}
	return all
}

// rarest returns the guard that is likely to admit the fewest events.
func (all drafts) rarest(guards []expr.Guard) (best expr.Guard) {
	bestShare := math.Inf(1)
	for _, guard := range guards {
		var share float64
		for _, term := range guard {
			share += 1 / float64(len(all[term.Name].values))
		}
		if share < bestShare {
			best, bestShare = guard, share
		}
	}
	return best
}
