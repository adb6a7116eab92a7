package csv

import (
	"bytes"
	"slices"
	"strings"

	"example.com/garnish/internal/event"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

// isMissing reports whether text is one of the usual words for no number.
func isMissing(text []byte) bool {
	return string(text) == "NA" || string(text) == "N/A" || string(text) == "NULL"
}

// isGap reports whether text is another of the words that programs and people put
// for no number. However often they occur, they do not show that a column is text.
func isGap(text []byte) bool {
	return slices.ContainsFunc(gaps, func(gap string) bool { return len(gap) == len(text) && strings.EqualFold(gap, string(text)) })
}

var gaps = strings.Fields(`- -- ? . na n/a n.a. nan null none nil inf -inf \N #N/A #DIV/0! #VALUE! #REF! #NUM! #NAME?`)

// appendMarked appends as JSON a number that has the given decimal mark and may
// have thousands marks, all alike and three digits apart, or two as in India. It
// appends nothing unless ok.
func appendMarked(dst, text []byte, decimal byte) (number []byte, ok bool) {
	start := len(dst)
	if len(text) > 0 && text[0] == '-' {
		dst, text = append(dst, '-'), text[1:]
	}
	lead := countDigits(text)
	dst, text = append(dst, text[:lead]...), text[lead:]
	if mark := thousandsMark(text, decimal); mark != nil && 1 <= lead && lead <= 3 {
		if lead <= 2 && mark[0] == ',' {
			dst, text = appendPairs(dst, text)
		}
		for bytes.HasPrefix(text, mark) && countDigits(text[len(mark):]) == 3 {
			dst, text = append(dst, text[len(mark):][:3]...), text[len(mark)+3:]
		}
	}
	if len(text) > 0 && text[0] == decimal {
		dst, text = append(dst, '.'), text[1:]
	} else if len(text) > 0 && text[0] == '.' {
		return dst[:start], false
	}
	if dst = append(dst, text...); !event.IsNumber(dst[start:]) {
		return dst[:start], false
	}
	return dst, true
}

// hasMarks reports whether text is a number with one decimal mark or the other.
func hasMarks(text []byte) bool {
	var room [64]byte
	_, point := appendMarked(room[:0], text, '.')
	_, comma := appendMarked(room[:0], text, ',')
	return point || comma
}

// appendPairs takes the ,23 of 1,23,456: groups of two digits before a last one of three.
func appendPairs(dst, text []byte) (_, rest []byte) {
	isGroup := func(text []byte, digits int) bool {
		return len(text) > 0 && text[0] == ',' && countDigits(text[1:]) == digits
	}
	longer, rest := dst, text
	for ; isGroup(rest, 2); rest = rest[3:] {
		longer = append(longer, rest[1:3]...)
	}
	if isGroup(rest, 3) && !isGroup(rest[4:], 3) {
		return longer, rest
	}
	return dst, text
}

var thousandsMarks = [...]string{",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"}

func thousandsMark(text []byte, decimal byte) []byte {
	for _, mark := range thousandsMarks {
		if len(text) > len(mark) && mark[0] != decimal && string(text[:len(mark)]) == mark {
			return text[:len(mark)]
		}
	}
	return nil
}

func countDigits(text []byte) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

// appendTidied appends text without what keeps a cell that is declared a number
// from being a plain one: spaces, an unusual sign, leading zeros, a bare mark.
func appendTidied(dst, text []byte) []byte {
	text, negative := cutSign(bytes.TrimSpace(text))
	if negative {
		dst = append(dst, '-')
	}
	for len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
		text = text[1:]
	}
	if len(text) > 0 && (text[0] == '.' || text[0] == ',') {
		dst = append(dst, '0')
	}
	return append(dst, text...)
}

// signs has the ways in which ledgers and typesetters write a sign.
var signs = [...]struct{ before, after string }{{"+", ""}, {"-", ""}, {"\u2212", ""}, {"", "-"}, {"(", ")"}}

func cutSign(text []byte) (unsigned []byte, negative bool) {
	for _, sign := range signs {
		rest, opens := bytes.CutPrefix(text, []byte(sign.before))
		if rest, closes := bytes.CutSuffix(rest, []byte(sign.after)); opens && closes && len(rest) > 0 && rest[0] != '-' {
			return rest, sign.before != "+"
		}
	}
	return text, false
}

// booleanOf returns the JSON for the usual spellings of a truth value, or "".
func booleanOf(text []byte) string {
	for i, word := range [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"} {
		if bytes.EqualFold(bytes.TrimSpace(text), []byte(word)) {
			return [...]string{"true", "false"}[i%2]
		}
	}
	return ""
}
