package state

import "cmp"

// GroupRange is the key groups from one up to another, which is excluded. The zero value stands for all.
type GroupRange struct{ From, To int }

func (r GroupRange) end() int { return cmp.Or(r.To, KeyGroups) }

// Has reports whether a key group is in the range.
func (r GroupRange) Has(group int) bool { return r.From <= group && group < r.end() }

// Intersect returns the key groups that are in both ranges, and whether there are any.
func (r GroupRange) Intersect(other GroupRange) (both GroupRange, ok bool) {
	both = GroupRange{From: max(r.From, other.From), To: min(r.end(), other.end())}
	return both, both.From < both.To
}
