package rulebook

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/data/event"
)

// entry is a rule in an edition. Rules with the same id share their counts.
type entry[R any] struct {
	*Rule[R]
	counts *tally
}

// compareEntries orders by falling priority, and then by id.
func compareEntries[R any](x, y entry[R]) int {
	if x.priority != y.priority {
		return cmp.Compare(y.priority, x.priority)
	}
	return cmp.Or(event.CompareKeys([]byte(x.ID), []byte(y.ID), 1), bytes.Compare(x.key, y.key))
}

// mergeInOrder returns all the entries in order, given that kept are. It compares
// few of those, since a change mostly adds one rule to very many.
func mergeInOrder[R any](kept, added []entry[R]) []entry[R] {
	slices.SortFunc(added, compareEntries)
	all := make([]entry[R], 0, len(kept)+len(added))
	for _, each := range added {
		before, _ := slices.BinarySearchFunc(kept, each, compareEntries)
		all = append(append(all, kept[:before]...), each)
		kept = kept[before:]
	}
	return append(all, kept...)
}
