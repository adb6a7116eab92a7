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
