package expr

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	mostPatternBytes = 16 << 10
	mostPatternSteps = 20_000
	stepBytes        = 100 // of memory
)

// Pattern is a regular expression of bounded size.
type Pattern struct {
	*regexp.Regexp
	// Steps is the size of its program. Matching takes at worst that many steps
	// for each byte of text.
	Steps int
}

// CompilePattern compiles RE2 syntax. It also returns the simplified syntax tree.
func CompilePattern(text string) (Pattern, *syntax.Regexp, error) {
	if len(text) > mostPatternBytes {
		return Pattern{}, nil, fmt.Errorf("the pattern is longer than %d KiB", mostPatternBytes>>10)
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return Pattern{}, nil, err
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil {
		return Pattern{}, nil, err
	}
	if len(program.Inst) > mostPatternSteps {
		return Pattern{}, nil, fmt.Errorf("the pattern is too large once its repeats are written out (%d steps; the limit is %d); use smaller counts",
			len(program.Inst), mostPatternSteps)
	}
	compiled, err := regexp.Compile(text)
	return Pattern{Regexp: compiled, Steps: len(program.Inst)}, tree, err
}

// Bytes returns about how much memory the pattern holds.
func (p Pattern) Bytes() int64 { return int64(p.Steps) * stepBytes }

// work returns what matching a text is charged, which is in the product of both sizes.
func (p Pattern) work(text []byte) int {
	const stepsPerPass = 64
	return len(text) * (1 + p.Steps/stepsPerPass)
}

// extract returns the first group of the first match, or all of it if the pattern has no group.
func extract(r *run, args []value) value {
	pattern := patterns.get(r, r.text(args[1]))
	if pattern.Regexp == nil || !r.spend(pattern.work(args[0].raw)) {
		return null
	}
	text := r.text(args[0])
	bounds := pattern.FindSubmatchIndex(text)
	group := 2 * min(pattern.NumSubexp(), 1)
	if bounds == nil || bounds[group] < 0 {
		return null
	}
	return r.newText(string(text[bounds[group]:bounds[group+1]]))
}
