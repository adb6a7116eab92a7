package process

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"example.com/garnish/internal/state"
)

func TestSweepFromAnEarlierFormatVisitsTheKeysThatItHadLeft(t *testing.T) {
	keys := []string{""}
	for n := range 3000 {
		keys = append(keys, fmt.Sprint(n))
	}
	slices.Sort(keys)
	byGroup := slices.SortedStableFunc(slices.Values(keys), func(a, b string) int {
		return cmp.Compare(state.KeyGroup([]byte(a)), state.KeyGroup([]byte(b)))
	})
	const done = 1234
	stored := append([]byte{groupedCursorMark}, byGroup[done-1]...)
	var visited []string
	for _, key := range keys {
		at := readCursor(stored)
		at.last = []byte(key)
		if !at.wasVisited() {
			visited = append(visited, key)
		}
		stored = at.stored()
		if last := readCursor(stored).last; last == nil || string(last) != key {
			t.Fatalf("the cursor at %q is read back at %q", key, last)
		}
	}
	if want := slices.Sorted(slices.Values(byGroup[done:])); !slices.Equal(visited, want) {
		t.Errorf("%d keys were visited, and not the %d that were left", len(visited), len(want))
	}
}
