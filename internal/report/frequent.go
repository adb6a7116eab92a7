package report

import (
	"cmp"
	"slices"
)

const (
	mostKeys     = 4096
	mostKeyBytes = 256
)

// Frequent finds the commonest keys of a stream in bounded memory, by the method
// of Misra and Gries: when it is full, a new key takes one from every count.
// The zero value is ready for use.
type Frequent struct {
	counts map[string]*frequency
}

type frequency struct {
	seen   int64 // since the key was last taken in
	credit int64
}

// Add counts one occurrence. Very long keys are not counted.
func (f *Frequent) Add(key []byte) {
	switch count := f.counts[string(key)]; {
	case count != nil:
		count.seen++
		count.credit++
	case len(key) > mostKeyBytes:
	case len(f.counts) < mostKeys:
		if f.counts == nil {
			f.counts = map[string]*frequency{}
		}
		f.counts[string(key)] = &frequency{seen: 1, credit: 1}
	default:
		for other, count := range f.counts {
			if count.credit--; count.credit == 0 {
				delete(f.counts, other)
			}
		}
	}
}

// Top returns the n commonest keys, the commonest first.
func (f *Frequent) Top(n int) []KeyCount {
	top := make([]KeyCount, 0, len(f.counts))
	for key, count := range f.counts {
		top = append(top, KeyCount{Key: key, Count: count.seen})
	}
	slices.SortFunc(top, func(a, b KeyCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key))
	})
	return top[:min(n, len(top))]
}
