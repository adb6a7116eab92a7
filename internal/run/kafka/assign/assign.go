// Package assign decides which instance runs each task, and which keep standbys of it.
// It does no I/O: the group's leader calls it with what the members have said.
//
// Work never waits for balance. A task that has no owner goes to the best copy of its state,
// and one that should move stays where it is until a standby at its target is warm:
//
//	a runs it, b warms up -> b is warm, a lets go -> nobody runs it -> b runs it
//
// Each arrow is a rebalance.
package assign

import (
	"cmp"
	"math"
	"slices"
)

// UnknownLag is that of a copy which is on a disk, and is not being followed.
const UnknownLag = math.MaxInt64

// Copy is how near a member's copy of a task is to the end of its changelog.
type Copy struct {
	Lag  int64 `json:"lag"`
	Warm bool  `json:"warm,omitempty"`
}

// Task is how a task stands before a rebalance.
type Task struct {
	Owner  string          // or ""
	Copies map[string]Copy // by member
}

// Stage is some tasks, and the members that can run them.
type Stage struct {
	Members []string
	Tasks   []Task
}

// Placement is where a task is after a rebalance.
type Placement struct {
	// Owner is "" while the last one lets go.
	Owner string
	// Target is the member that the task is moving to, or "". It is among the standbys.
	Target   string
	Standbys []string
}

// Place spreads each stage evenly, and moves as few tasks as it can. Each task gets so many
// standbys, if there are members for them, beside that of its target.
func Place(stages []Stage, standbys int) [][]Placement {
	tasks, copies := map[string]int{}, map[string]int{}
	placements := make([][]Placement, len(stages))
	for i, s := range stages {
		if len(s.Members) == 0 {
			continue
		}
		// Where there is a choice, earlier members get more.
		s.Members = slices.SortedFunc(slices.Values(s.Members), func(x, y string) int {
			return cmp.Or(tasks[x]-tasks[y], cmp.Compare(x, y))
		})
		holders := s.holders()
		for number, target := range s.even(holders) {
			tasks[target]++
			placement := s.Tasks[number].place(holders[number], target)
			placement.Standbys = append(placement.Standbys, s.standbys(number, placement, standbys, copies)...)
			placements[i] = append(placements[i], placement)
		}
	}
	return placements
}

// compare is negative if x would have the task running sooner than y.
func (t Task) compare(x, y string) int {
	return cmp.Compare(t.distance(x), t.distance(y))
}

func (t Task) distance(member string) uint64 {
	held, has := t.Copies[member]
	switch {
	case !has:
		return math.MaxUint64
	case held.Warm:
		return 0
	}
	return uint64(max(held.Lag, 0)) + 1
}

// holders returns the member that can run each task soonest.
func (s Stage) holders() []string {
	holders := make([]string, len(s.Tasks))
	load := map[string]int{}
	for number, t := range s.Tasks {
		if slices.Contains(s.Members, t.Owner) {
			holders[number] = t.Owner
			load[t.Owner]++
		}
	}
	// Tasks of which nobody has a copy come last, and fill the gaps.
	for _, hasCopies := range []bool{true, false} {
		for number, t := range s.Tasks {
			if holders[number] != "" || hasCopies && len(t.Copies) == 0 {
				continue
			}
			holders[number] = slices.MinFunc(s.Members, func(x, y string) int { return cmp.Or(t.compare(x, y), load[x]-load[y]) })
			load[holders[number]]++
		}
	}
	return holders
}

// even returns the member that should have each task in the end. It moves those whose
// copies are nearest, so a move that has begun is chosen again at the next rebalance.
func (s Stage) even(holders []string) []string {
	targets := slices.Clone(holders)
	load := map[string]int{}
	for _, member := range targets {
		load[member]++
	}
	byLoad := func(x, y string) int { return load[x] - load[y] }
	for {
		least, most := load[slices.MinFunc(s.Members, byLoad)], load[slices.MaxFunc(s.Members, byLoad)]
		if most-least <= 1 {
			return targets
		}
		idlest := slices.DeleteFunc(slices.Clone(s.Members), func(member string) bool { return load[member] > least })
		moved, to := -1, ""
		for number, t := range slices.Backward(s.Tasks) {
			if load[targets[number]] < most {
				continue
			}
			best := slices.MinFunc(idlest, t.compare)
			if moved < 0 || t.distance(best) < s.Tasks[moved].distance(to) {
				moved, to = number, best
			}
		}
		load[targets[moved]]--
		load[to]++
		targets[moved] = to
	}
}

func (t Task) place(holder, target string) Placement {
	if t.Copies[target].Warm {
		holder = target
	}
	switch {
	case t.Owner != "" && t.Owner != holder:
		return Placement{Target: target, Standbys: []string{target}}
	case holder != target:
		return Placement{Owner: holder, Target: target, Standbys: []string{target}}
	}
	return Placement{Owner: holder}
}

// standbys leaves copies where they are, and gives new ones to the members that have the fewest.
func (s Stage) standbys(number int, p Placement, count int, copies map[string]int) []string {
	members := slices.DeleteFunc(slices.Clone(s.Members), func(member string) bool { return member == p.Owner || member == p.Target })
	slices.SortStableFunc(members, func(x, y string) int { return cmp.Or(s.Tasks[number].compare(x, y), copies[x]-copies[y]) })
	members = members[:min(count, len(members))]
	for _, member := range members {
		copies[member]++
	}
	return members
}
