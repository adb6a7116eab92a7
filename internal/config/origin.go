package config

import (
	"unicode"

	"go.yaml.in/yaml/v4"
)

// An origin is what a pipeline remembers of its file. It does not change after
// decoding, so copies of the pipeline share it.
type origin struct {
	file    string
	lines   [][]rune
	spots   map[string]spot // by path
	secrets []secret        // values of variables
}

// A spot is where a setting was written.
type spot struct {
	key, value *yaml.Node
	hasSecret  bool
}

func (o *origin) record(path string, key, value *yaml.Node) {
	o.spots[path] = spot{key: key, value: value}
}

func (o *origin) placeOf(n *yaml.Node) Place {
	return Place{File: o.file, Line: n.Line, Column: n.Column}
}

// textFrom returns the rest of a line. Lines and columns count from 1.
func (o *origin) textFrom(line, column int) []rune {
	if line < 1 || line > len(o.lines) || column < 1 || column > len(o.lines[line-1]) {
		return nil
	}
	return o.lines[line-1][column-1:]
}

// Locate returns the place of a setting such as "steps[2].join.key" or
// "tables.rates.key", or of its nearest ancestor if it was not written. In a
// pipeline built in Go, the path itself is the place.
func Locate(p *Pipeline, path string) Place {
	if ofPipeline(p).origin == nil {
		return Place{File: path}
	}
	s, exact := ofPipeline(p).origin.spots[path]
	for s.key == nil && path != "" {
		path = parent(path)
		s = ofPipeline(p).origin.spots[path]
	}
	if exact && s.value.Kind == yaml.ScalarNode && s.value.Value != "" {
		return ofPipeline(p).origin.placeOf(s.value)
	}
	return ofPipeline(p).origin.placeOf(s.key)
}

// locateWithin returns the place of the character at offset in text, the value
// at path. Quotes, escapes and folded lines make the file differ from the
// value, so the two are walked side by side. Where they cannot be aligned, as
// after a variable, the answer is the start of the value.
func locateWithin(p *Pipeline, path, text string, offset int) Place {
	start := Locate(p, path)
	if ofPipeline(p).origin == nil {
		return start
	}
	n := ofPipeline(p).origin.spots[path].value
	if n == nil || n.Value != text {
		return start
	}
	at := ofPipeline(p).origin.placeOf(n)
	switch {
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at.Line, at.Column = at.Line+1, 1
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		at.Column++
	}
	for i, want := range []rune(text) {
		if unicode.IsSpace(want) {
			continue
		}
		if !ofPipeline(p).origin.seek(&at, want) {
			return start
		}
		if i >= offset {
			break
		}
		at.Column++
	}
	return at
}

// seek moves at past blanks, quotes and backslashes until it is on want.
func (o *origin) seek(at *Place, want rune) bool {
	for at.Line <= len(o.lines) {
		switch rest := o.textFrom(at.Line, at.Column); {
		case len(rest) == 0:
			at.Line, at.Column = at.Line+1, 1
		case rest[0] == want:
			return true
		case unicode.IsSpace(rest[0]) || rest[0] == '\'' || rest[0] == '\\':
			at.Column++
		default:
			return false
		}
	}
	return false
}
