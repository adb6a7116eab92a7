package near

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"example.com/garnish/internal/data/event"
)

// The kinds of near match, as reports spell them.
const (
	normalized   = "normalize"
	spaces       = "spaces"
	leadingZeros = "leading_zeros"
	otherType    = "type"
	otherColumn  = "column"
	late         = "late"
)

// appendLoose appends the one spelling that all near keys share.
func appendLoose(dst, text []byte) []byte {
	start := len(dst)
	for _, c := range text {
		switch {
		case c >= utf8.RuneSelf:
			return appendPlainNumber(dst[:start], squeeze(bytes.ToLower(norm.NFC.Bytes(text))))
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c|0x20)
		case c > ' ':
			dst = append(dst, c)
		}
	}
	return appendPlainNumber(dst[:start], dst[start:])
}

// squeeze removes spaces, and characters that take no room.
func squeeze(text []byte) []byte {
	return bytes.Map(func(r rune) rune {
		if r <= ' ' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
}

// appendPlainNumber drops leading zeros, and respells a number as a key would be.
// text may be what follows dst in its memory.
func appendPlainNumber(dst, text []byte) []byte {
	text = trimZeros(text)
	if bytes.IndexByte(text, '.') >= 0 && event.IsNumber(text) {
		text, _ = event.AppendKey(nil, text, 0)
	}
	return append(dst, text...)
}

func trimZeros(text []byte) []byte {
	for len(text) > 1 && text[0] == '0' && text[1] != '.' {
		text = text[1:]
	}
	return text
}

func normalize(text []byte, n event.Normalize) []byte {
	key, _ := event.AppendKey(nil, event.AppendString(nil, text), n) // text is always a key
	return key
}

const allNormal = event.Trim | event.Lower | event.NFC

// compare says how two parts that are loosely the same differ. Where normalize
// would do, it returns the least that would.
func compare(a, b []byte) (kind string, needs event.Normalize) {
	for _, needs := range []event.Normalize{0, event.Trim, event.Lower, event.NFC, event.Trim | event.Lower, event.Trim | event.NFC, event.Lower | event.NFC, allNormal} {
		if bytes.Equal(normalize(a, needs), normalize(b, needs)) {
			return normalized, needs
		}
	}
	a = squeeze(normalize(a, allNormal))
	b = squeeze(normalize(b, allNormal))
	switch {
	case bytes.Equal(a, b):
		return spaces, 0
	case bytes.Equal(trimZeros(a), trimZeros(b)):
		return leadingZeros, 0
	}
	return otherType, 0
}

// respellings returns the likeliest near spellings of a part. widths are lengths
// that the table's keys are known to have.
func respellings(text []byte, widths []int) [][]byte {
	trimmed := bytes.TrimSpace(text)
	loose := appendLoose(nil, text)
	all := [][]byte{
		trimmed, bytes.ToLower(trimmed), bytes.ToUpper(trimmed), norm.NFC.Bytes(trimmed), norm.NFD.Bytes(trimmed),
		squeeze(text), trimZeros(trimmed), loose, append(bytes.Clone(loose), ".0"...),
	}
	if _, size := utf8.DecodeRune(trimmed); size > 0 {
		all = append(all, append(bytes.ToUpper(trimmed[:size]), bytes.ToLower(trimmed[size:])...))
	}
	for _, width := range widths {
		if bare := trimZeros(trimmed); width > len(bare) {
			all = append(all, append(bytes.Repeat([]byte("0"), width-len(bare)), bare...))
		}
		if width > len(trimmed) {
			all = append(all, append(bytes.Clone(trimmed), bytes.Repeat([]byte(" "), width-len(trimmed))...))
		}
	}
	return all
}

// spell names the members of a set of normalisations.
func spell(n event.Normalize, trim, lower, nfc, separator string) string {
	var names []string
	for i, name := range []string{trim, lower, nfc} {
		if n&(event.Trim<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, separator)
}
