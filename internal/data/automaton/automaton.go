// Package automaton finds many sequences at once in a stream of symbols, by the
// method of Aho and Corasick.
//
// The libraries that do this step through bytes, and so wander over megabytes of
// states for a large list. Here a symbol may be the hash of a whole word, and a
// step that leads nowhere, as most do, reads only two small filters.
package automaton

import (
	"cmp"
	"math/bits"
	"slices"
)

// Symbol is one element of a sequence. Those below 1<<32 are told apart exactly,
// and larger ones as well as 64-bit hashes are.
type Symbol uint64

// BytesPerSymbol is about how much memory building an automaton takes for each
// symbol of its sequences.
const BytesPerSymbol = 64

const (
	root = 0
	none = -1
	// shallow stands for the root or a child of it: wherever the last symbol alone leads.
	shallow = -2
)

// Automaton is a trie in an open-addressing table: a state is the slot that its
// parent and its symbol hash to. It never changes.
type Automaton struct {
	tags   []uint8 // 0 for an empty slot, else part of its state's edge
	states []state
	// after[n] is the next sequence that ends wherever sequence n does, or none.
	after []int32
	// singles has the sequences of one symbol, and pairs the first two symbols of
	// the others. While neither admits what a stream brings, the trie is not read.
	singles, pairs filter
}

type state struct {
	edge     uint64
	fallback int32 // the state of the longest proper suffix
	ending   int32 // the longest sequence that ends here, or none
}

// Builder gathers sequences. The zero value is ready for use.
type Builder struct {
	symbols []Symbol
	ends    []int
}

// Extend adds a symbol to the present sequence.
func (b *Builder) Extend(symbol Symbol) { b.symbols = append(b.symbols, symbol) }

// End ends a sequence of at least one symbol. They are numbered from 0.
func (b *Builder) End() { b.ends = append(b.ends, len(b.symbols)) }

// Symbols returns how many symbols have been added.
func (b *Builder) Symbols() int { return len(b.symbols) }

// Build returns the automaton of the sequences.
func (b *Builder) Build() *Automaton {
	type birth struct{ state, parent, depth, symbol int32 }
	slots := 2*len(b.symbols) + 2048 // a small table is kept sparse
	a := &Automaton{tags: make([]uint8, slots), states: make([]state, slots), after: make([]int32, len(b.ends))}
	a.tags[root], a.states[root].ending = 1, none
	var births []birth
	var singles, pairs []uint64
	start := 0
	for n, end := range b.ends {
		if first := edgeOf(root, b.symbols[start]); end == start+1 {
			singles = append(singles, first)
		} else {
			pairs = append(pairs, pairOf(first, edgeOf(root, b.symbols[start+1])))
		}
		at := int32(root)
		for i := start; i < end; i++ {
			edge := edgeOf(at, b.symbols[i])
			next, exists := a.find(edge)
			if !exists {
				a.tags[next], a.states[next] = tagOf(edge), state{edge: edge, ending: none}
				births = append(births, birth{next, at, int32(i - start), int32(i)})
			}
			at = next
		}
		a.after[n] = a.states[at].ending
		a.states[at].ending = int32(n)
		start = end
	}
	a.singles = newFilter(singles)
	a.pairs = newFilter(pairs)
	slices.SortFunc(births, func(x, y birth) int { return cmp.Compare(x.depth, y.depth) })
	for _, born := range births {
		if born.parent != root {
			a.link(born.state, a.next(a.states[born.parent].fallback, b.symbols[born.symbol]))
		}
	}
	return a
}

// link makes what ends at a state's fallback end at the state too.
func (a *Automaton) link(at, fallback int32) {
	a.states[at].fallback = fallback
	last := &a.states[at].ending
	for *last != none {
		last = &a.after[*last]
	}
	*last = a.states[fallback].ending
}

// edgeOf mixes without loss.
func edgeOf(from int32, symbol Symbol) uint64 {
	const golden = 0x9e3779b97f4a7c15
	mixed := (uint64(from)<<32 ^ uint64(symbol)) * golden
	return (mixed ^ mixed>>32) * golden
}

func tagOf(edge uint64) uint8 { return uint8(edge>>16) | 0x80 }

// find returns the state that an edge leads to, or else the slot that it would take.
func (a *Automaton) find(edge uint64) (slot int32, exists bool) {
	tags := a.tags
	tag := tagOf(edge)
	for at, _ := bits.Mul64(edge, uint64(len(tags))); ; {
		if tags[at] == 0 {
			return int32(at), false
		}
		if tags[at] == tag && a.states[at].edge == edge {
			return int32(at), true
		}
		at++
		if at == uint64(len(tags)) {
			at = 0
		}
	}
}

func (a *Automaton) next(at int32, symbol Symbol) int32 {
	for {
		if next, exists := a.find(edgeOf(at, symbol)); exists {
			return next
		}
		if at == root {
			return root
		}
		at = a.states[at].fallback
	}
}

// Find is the first place at which a sequence was found.
type Find struct {
	Sequence int
	End      int // what Step was given with its last symbol
}

// Search is one pass over a stream. It takes time in the length of the stream and
// the number of different sequences found. The zero value is ready for Begin.
type Search struct {
	// Found has each sequence once, in the order in which they ended.
	Found []Find

	automaton *Automaton
	at        int32
	last      uint64   // the edge of the last symbol from the root
	seen      []uint64 // a bit for each of Found
}

// Begin starts a pass.
func (s *Search) Begin(a *Automaton) {
	for _, found := range s.Found {
		s.seen[found.Sequence/64] = 0
	}
	if words := len(a.after)/64 + 1; len(s.seen) < words {
		s.seen = make([]uint64, words)
	}
	s.automaton = a
	s.at = root
	s.Found = s.Found[:0]
}

// Step takes the next symbol, and the place in the stream at which it ends.
func (s *Search) Step(symbol Symbol, end int) {
	a := s.automaton
	last := s.last
	edge := edgeOf(root, symbol)
	s.last = edge
	if s.at == shallow {
		if !a.singles.admits(edge) && !a.pairs.admits(pairOf(last, edge)) {
			return
		}
		s.at = root
		if child, exists := a.find(last); exists {
			s.at = child
		}
	}
	s.at = a.next(s.at, symbol)
	// Whatever follows a sequence that has been seen was seen with it.
	for n := a.states[s.at].ending; n != none && s.seen[n/64]>>(n%64)&1 == 0; n = a.after[n] {
		s.seen[n/64] |= 1 << (n % 64)
		s.Found = append(s.Found, Find{Sequence: int(n), End: end})
	}
	if s.at == root || a.states[s.at].edge == edge {
		s.at = shallow
	}
}
