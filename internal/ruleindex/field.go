package ruleindex

import (
	"math/bits"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/expr"
)

// field is the conditions that are filed under the values of one path. It is two
// flat arrays, since a map of slices does not stay in the cache beside the events.
type field struct {
	path    *event.Path
	buckets []bucket // probed linearly; at most a third are in use
	rules   []int32
}

// bucket says that rules[from:to] are filed, in order, under a token. It is empty if to is 0.
type bucket struct {
	token    expr.Token
	from, to int32
}

func newField(path *event.Path, rules map[expr.Token][]int32) field {
	f := field{path: path, buckets: make([]bucket, 1<<bits.Len(uint(3*len(rules))))}
	for token, filed := range rules {
		from := len(f.rules)
		f.rules = append(f.rules, filed...)
		*f.bucket(token) = bucket{token, int32(from), int32(len(f.rules))}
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
