package parse

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/garnish/internal/data/automaton"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/rulebook"
)

// checkPrefilter fails if a pattern that matches is not a candidate, and returns the candidates.
func checkPrefilter(t rapid.TB, sources []string, text string) []int32 {
	var patterns []*rulebook.Rule[pattern]
	for _, source := range sources {
		if compiled, tree, err := expr.CompilePattern(source); err == nil {
			patterns = append(patterns, &rulebook.Rule[pattern]{Compiled: pattern{Pattern: compiled, clues: cluesOf(tree)}})
		}
	}
	s := newPrefilter(patterns)
	candidates := s.appendCandidates(nil, new(automaton.Search), []byte(text))
	for n, p := range patterns {
		if p.Compiled.MatchString(text) && !slices.Contains(candidates, int32(n)) {
			t.Fatalf("%s matches %q, and is left out", p.Compiled, text)
		}
	}
	return candidates
}

func TestThePrefilterKeepsEveryPatternThatMatches(t *testing.T) {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "B", "k", "é", "ab", "(?i)", "(?i:aSk)", "(?i:É)", "(a|kb)", "(ab)?", "(bk)+", "(Ba)*", "a{2}", "b{0,2}", ".", "^", "$", "|", "[aA]",
	}), 1, 4)
	rapid.Check(t, func(t *rapid.T) {
		sources := rapid.SliceOfN(rapid.Map(parts, func(parts []string) string { return strings.Join(parts, "") }), 20, 40).Draw(t, "patterns")
		checkPrefilter(t, sources, rapid.StringOfN(rapid.RuneFrom([]rune("aAbBkK\u212asſéÉ")), 0, 30, -1).Draw(t, "text"))
	})
}

func TestThePrefilterGoesByWhatSetsAPatternApart(t *testing.T) {
	var sources []string
	for _, service := range []string{"sshd", "cron", "nginx", "kernel"} {
		sources = append(sources, `^\S+ level=\w+ `+service+`: (?P<message>.*)`)
	}
	if got := checkPrefilter(t, sources, "now level=info nginx: up"); !slices.Equal(got, []int32{2}) {
		t.Errorf("got %v", got)
	}
}

func FuzzPrefilter(f *testing.F) {
	f.Add(`(?i)get (?P<path>\S+)`, "GET /")
	f.Fuzz(func(t *testing.T, source, text string) {
		checkPrefilter(t, slices.Repeat([]string{source}, minPrefiltered), strings.ToValidUTF8(text, ""))
	})
}
