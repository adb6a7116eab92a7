package parse

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/automaton"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/rulebook"
)

// pattern is one compiled row.
type pattern struct {
	expr.Pattern
	groups []group
	clues  []string
}

// group is a field that a pattern gives.
type group struct {
	name     string
	quoted   []byte
	captures []int  // alternatives may share a name
	kind     string // "number", "boolean", or else it is text
}

// grokField would compile, as plain text, and never match.
var grokField = regexp.MustCompile(`%\{[A-Z][A-Z0-9_]*(:[^}]*)?\}`)

func compile(row *rulebook.Row, types config.Types) (p pattern, bytes int64) {
	text := row.Text("pattern")
	if text == "" {
		row.Failf("pattern", "it is missing or empty; write one such as (?P<level>\\w+): (?P<message>.*)")
		return p, 0
	}
	if grok := grokField.FindString(text); grok != "" {
		row.Failf("pattern", `%s is Grok, and patterns are RE2; write a named group such as (?P<level>\w+), or \{ for a brace`, grok)
		return p, 0
	}
	compiled, tree, err := expr.CompilePattern(text)
	if err != nil {
		row.Failf(placeOf(err, text), "%s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		return p, 0
	}
	p = pattern{Pattern: compiled, clues: cluesOf(tree)}
	for capture, name := range p.SubexpNames() {
		if name == "" {
			continue
		}
		at := p.groupNamed([]byte(name))
		if at < 0 {
			at = len(p.groups)
			p.groups = append(p.groups, group{name: name, quoted: event.AppendString(nil, name), kind: cmp.Or(types.Columns[name], types.All)})
		}
		p.groups[at].captures = append(p.groups[at].captures, capture)
	}
	return p, p.Bytes() + maxClueBytes*automaton.BytesPerSymbol
}

// placeOf names the column of the table, and that of the pattern if it is certain.
func placeOf(err error, text string) string {
	if fault, ok := errors.AsType[*syntax.Error](err); ok && fault.Expr != text && strings.Count(text, fault.Expr) == 1 {
		before, _, _ := strings.Cut(text, fault.Expr)
		return fmt.Sprintf("pattern, column %d", utf8.RuneCountInString(before)+1)
	}
	return "pattern"
}

func (p *pattern) groupNamed(name []byte) int {
	return slices.IndexFunc(p.groups, func(g group) bool { return g.name == string(name) })
}

// in returns what the group took of a text, given the bounds of a match.
func (g *group) in(text []byte, bounds []int) (part []byte, took bool) {
	for _, capture := range g.captures {
		if start := bounds[2*capture]; start >= 0 {
			return text[start:bounds[2*capture+1]], true
		}
	}
	return nil, false
}
