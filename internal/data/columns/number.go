package columns

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

// AppendNumber appends as JSON a number that has the given decimal mark and may
// have thousands marks, all alike and three digits apart, or two as in India. It
// appends nothing unless ok.
func AppendNumber(dst, text []byte, decimal byte) (number []byte, ok bool) {
	start := len(dst)
	if len(text) > 0 && text[0] == '-' {
		dst = append(dst, '-')
		text = text[1:]
	}
	lead := CountDigits(text)
	dst = append(dst, text[:lead]...)
	text = text[lead:]
	if mark := thousandsMark(text, decimal); mark != nil && 1 <= lead && lead <= 3 {
		if lead <= 2 && mark[0] == ',' {
			dst, text = appendPairs(dst, text)
		}
		for bytes.HasPrefix(text, mark) && CountDigits(text[len(mark):]) == 3 {
			dst = append(dst, text[len(mark):][:3]...)
			text = text[len(mark)+3:]
		}
	}
	if len(text) > 0 && text[0] == decimal {
		dst = append(dst, '.')
		text = text[1:]
	} else if len(text) > 0 && text[0] == '.' {
		return dst[:start], false
	}
	dst = append(dst, text...)
	if !event.IsNumber(dst[start:]) {
		return dst[:start], false
	}
	return dst, true
}

// Notation says with which decimal marks a text is a number.
type Notation uint8

// The notations.
const (
	NotNumber   Notation = iota
	EitherMark           // 12 or 1 234
	PointMark            // 2.5 or 1,234.5
	CommaMark            // 2,5 or 1.234,5
	TwoReadings          // 1.250 or 1,250
)

// NotationOf returns the notation of a text.
func NotationOf(text []byte) Notation {
	var pointRoom, commaRoom [64]byte
	withPoint, point := AppendNumber(pointRoom[:0], text, '.')
	withComma, comma := AppendNumber(commaRoom[:0], text, ',')
	switch {
	case point && comma && bytes.Equal(withPoint, withComma):
		return EitherMark
	case point && comma:
		return TwoReadings
	case point:
		return PointMark
	case comma:
		return CommaMark
	}
	return NotNumber
}

// LosesDigits reports whether text is a code or a telephone number that AppendTidied
// would spoil, by taking its leading zero or its plus.
func LosesDigits(text []byte) bool {
	const shortestTelephone = 7
	digits, _ := cutSign(text)
	if len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]) {
		return true
	}
	return len(digits) >= shortestTelephone && text[0] == '+' && !bytes.ContainsAny(digits, ".,")
}

// appendPairs takes the ,23 of 1,23,456: groups of two digits before a last one of three.
func appendPairs(dst, text []byte) (_, rest []byte) {
	isGroup := func(text []byte, digits int) bool {
		return len(text) > 0 && text[0] == ',' && CountDigits(text[1:]) == digits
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

// CountDigits returns how many digits text starts with.
func CountDigits(text []byte) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

// AppendTidied appends text without what keeps a cell in a column of numbers
// from being a plain one: spaces, an unusual sign, leading zeros, a bare mark.
func AppendTidied(dst, text []byte) []byte {
	text, negative := cutSign(bytes.TrimSpace(text))
	if negative {
		dst = append(dst, '-')
	}
	for len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
		text = text[1:]
	}
	if len(text) > 1 && (text[0] == '.' || text[0] == ',') {
		dst = append(dst, '0')
	}
	return append(dst, text...)
}

// AppendPrice is AppendTidied for a cell that may have a currency sign too, as in -$5 or 5 €.
func AppendPrice(dst, text []byte) []byte {
	isCurrency := func(c rune) bool { return unicode.Is(unicode.Sc, c) }
	i := bytes.IndexFunc(text, isCurrency)
	if i < 0 {
		return AppendTidied(dst, text)
	}
	_, size := utf8.DecodeRune(text[i:])
	before := bytes.TrimSpace(text[:i])
	after := bytes.TrimSpace(text[i+size:])
	if CountDigits(after) > 0 && bytes.ContainsAny(before, "0123456789") {
		return append(dst, text...) // the sign stands between digits
	}
	var room [64]byte
	return AppendTidied(dst, append(append(room[:0], before...), after...))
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
