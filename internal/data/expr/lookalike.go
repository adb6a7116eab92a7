package expr

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/parser/lexer"
)

// This file refuses what would parse, but hardly ever as its writer means it.

const (
	quotedPattern  = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`"
	commentPattern = `/\*.*?\*/`
	yearPattern    = `(?:19|20|21|99)\d\d`
	datePattern    = `\d{4}-\d\d-\d\d|` + yearPattern + `[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]` + yearPattern + `|` + yearPattern + `-(?:0\d|1[0-2])`
)

// lookalikes matches texts and comments only so as to pass over them. Its group is a date.
var lookalikes = regexp.MustCompile(`(?s)` + quotedPattern + `|` + commentPattern + `|//|\b(` + datePattern + `)(?:\b|T)`)

// refuseLookalikes fails on //, which would start a comment, and on a date without
// quotes, which would be a subtraction or a division.
func refuseLookalikes(text string) error {
	if !strings.ContainsAny(text, "/-") {
		return nil
	}
	for _, bounds := range lookalikes.FindAllStringSubmatchIndex(text, -1) {
		before, isDate := text[:bounds[0]], bounds[2] >= 0
		switch {
		case text[bounds[0]:bounds[1]] == "//":
			return errorAt(utf8.RuneCountInString(before), "// is not an operator; write div(a, b) for integer division, or /* … */ for a comment")
		case isDate && !strings.HasSuffix(before, "."):
			return errorAt(utf8.RuneCountInString(before),
				`%s looks like a date, which needs quotes: '%[1]s' (in YAML, "'%[1]s'"); for arithmetic, put spaces around the signs`, text[bounds[2]:bounds[3]])
		}
	}
	return nil
}

var zeroLedInteger = regexp.MustCompile(`^0[0-9_]+$`)

// refuseLeadingZeros fails on an integer such as 007, which is far more often a
// code that must keep its zeros than a number.
func refuseLeadingZeros(tokens []lexer.Token) error {
	for i, token := range tokens {
		if token.Kind == lexer.Number && zeroLedInteger.MatchString(token.Value) && !isMapKey(tokens, i) {
			return errorAt(token.From, `%s starts with a zero; for text write '%[1]s' (in YAML, "'%[1]s'"), and for the number write %s`,
				token.Value, cmp.Or(strings.TrimLeft(token.Value, "0_"), "0"))
		}
	}
	return nil
}
