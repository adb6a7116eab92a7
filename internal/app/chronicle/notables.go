package chronicle

import (
	"cmp"
	"slices"

	"example.com/garnish/internal/base/report"
)

// room is how many notables are kept of one kind and step, and in all.
type room struct{ each, all int }

var (
	// openRoom is generous, so that a newcomer can gather a count before it must compete.
	openRoom   = room{each: 64, all: 512}
	closedRoom = room{each: 10, all: 48}
	shownRoom  = room{each: 10, all: 240}
)

// latestPlaces are those of a list that go by time, so that an old flood hides no new trickle.
const latestPlaces = 3

// choose sums equal notables, and returns those that there is room for. Lists take turns at it.
func choose(all []report.Notable, r room) (chosen []report.Notable) {
	lists := listsOf(all)
	for _, list := range lists {
		rank(list, r.each)
	}
	for place := range r.each {
		for _, list := range lists {
			if place < len(list) && len(chosen) < r.all {
				chosen = append(chosen, list[place])
			}
		}
	}
	return chosen
}

// listsOf returns the sums of each kind and step.
func listsOf(all []report.Notable) (lists [][]report.Notable) {
	listOf := map[report.NotableID]int{}
	placeOf := make(map[report.NotableID]int, len(all))
	for _, n := range all {
		title := report.NotableID{Kind: n.Kind, Step: n.Step}
		list, known := listOf[title]
		if !known {
			list = len(lists)
			listOf[title] = list
			lists = append(lists, nil)
		}
		place, known := placeOf[n.ID()]
		if !known {
			placeOf[n.ID()] = len(lists[list])
			lists[list] = append(lists[list], n)
			continue
		}
		sum := &lists[list][place]
		count := sum.Count + n.Count
		if n.Last.After(sum.Last) {
			*sum = n
		}
		sum.Count = count
	}
	return lists
}

// rank puts the commonest first, but gives the last of so many places to the latest of the rest.
func rank(list []report.Notable, places int) {
	slices.SortFunc(list, func(a, b report.Notable) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key)) })
	if len(list) > places {
		slices.SortStableFunc(list[places-latestPlaces:], func(a, b report.Notable) int { return b.Last.Compare(a.Last) })
	}
}
