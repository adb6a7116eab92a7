package parse

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/data/automaton"
	"example.com/garnish/internal/steps/rulebook"
)

// A clue is a text that every match of a pattern contains, whatever the case of
// its ASCII letters. One pass over a text finds the clues of all patterns, and
// only patterns whose clue is there are tried.

const (
	maxClueBytes = 32
	// minPrefiltered is the number of patterns below which trying them all is faster.
	minPrefiltered = 4
)

// prefilter picks the patterns that can match a text.
type prefilter struct {
	clues    *automaton.Automaton // nil if no pattern is prefiltered
	patterns []int32              // of each clue
	always   []int32
}

func newPrefilter(patterns []*rulebook.Rule[pattern]) prefilter {
	shared := map[string]int{}
	for _, p := range patterns {
		for _, clue := range p.Compiled.clues {
			shared[clue]++
		}
	}
	var s prefilter
	var clues automaton.Builder
	for n, p := range patterns {
		if len(p.Compiled.clues) == 0 || len(patterns) < minPrefiltered {
			s.always = append(s.always, int32(n))
			continue
		}
		// The best clue is long, and is one that few other patterns have.
		best := slices.MaxFunc(p.Compiled.clues, func(a, b string) int { return cmp.Compare(len(a)*shared[b], len(b)*shared[a]) })
		for _, c := range []byte(best) {
			clues.Extend(automaton.Symbol(c))
		}
		clues.End()
		s.patterns = append(s.patterns, int32(n))
	}
	if s.patterns != nil {
		s.clues = clues.Build()
	}
	return s
}

// appendCandidates appends, in order, at least the patterns that match the text.
func (s *prefilter) appendCandidates(dst []int32, search *automaton.Search, text []byte) []int32 {
	dst = append(dst, s.always...)
	if s.clues == nil {
		return dst
	}
	search.Begin(s.clues)
	for i, c := range text {
		search.Step(automaton.Symbol(lower(c)), i)
	}
	for _, found := range search.Found {
		dst = append(dst, s.patterns[found.Sequence])
	}
	slices.Sort(dst)
	return dst
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c | 0x20
	}
	return c
}

// cluesOf takes a simplified tree, which has no counted repeats.
func cluesOf(tree *syntax.Regexp) (clues []string) {
	switch tree.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			clues = append(clues, cluesOf(part)...)
		}
	case syntax.OpLiteral:
		// Where case is ignored, even k and s have forms outside ASCII.
		unsure := func(r rune) bool {
			return tree.Flags&syntax.FoldCase != 0 && (r >= utf8.RuneSelf || strings.ContainsRune("kKsS", r))
		}
		for literal := range strings.FieldsFuncSeq(string(tree.Rune), unsure) {
			for clue := range slices.Chunk([]byte(literal), maxClueBytes) {
				for i, c := range clue {
					clue[i] = lower(c)
				}
				clues = append(clues, string(clue))
			}
		}
	}
	return clues
}
