package ruleindex

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/garnish/internal/data/expr"
)

// field is the conditions that are filed under the values of one probe. It is two
// flat arrays, since a map of slices does not stay in the cache beside the events.
type field struct {
	probe   expr.Probe
	buckets []bucket // probed linearly; at most a third are in use
	rules   []int32
}

// bucket says that rules[from:to] are filed, in order, under a token. It is empty if to is 0.
type bucket struct {
	token    expr.Token
	from, to int32
}

// filing puts a condition under a token.
type filing struct {
	token expr.Token
	rule  int32
}

// newField takes filings in any order and with repeats, and may change them.
func newField(probe expr.Probe, filings []filing) field {
	slices.SortFunc(filings, func(a, b filing) int {
		return cmp.Or(cmp.Compare(a.token, b.token), cmp.Compare(a.rule, b.rule))
	})
	filings = slices.Compact(filings)
	tokens := 0
	for i := range filings {
		if i == 0 || filings[i].token != filings[i-1].token {
			tokens++
		}
	}
	f := field{probe: probe, buckets: make([]bucket, 1<<bits.Len(uint(3*tokens))), rules: make([]int32, len(filings))}
	for i, each := range filings {
		b := f.bucket(each.token)
		if b.to == 0 {
			b.token = each.token
			b.from = int32(i)
		}
		f.rules[i], b.to = each.rule, int32(i+1)
	}
	return f
}

// find returns the conditions that are filed under a token.
func (f *field) find(token expr.Token) []int32 {
	b := f.bucket(token)
	return f.rules[b.from:b.to]
}

// bucket returns the token's own, or the empty one that it would take.
func (f *field) bucket(token expr.Token) *bucket {
	// The tokens of round numbers differ only in their top bits, so those are brought down first.
	const goldenRatio = 0x9e3779b97f4a7c15
	at, _ := bits.Mul64(uint64(token^token>>32)*goldenRatio, uint64(len(f.buckets)))
	for ; ; at = (at + 1) & uint64(len(f.buckets)-1) {
		if b := &f.buckets[at]; b.token == token || b.to == 0 {
			return b
		}
	}
}
