package words

import (
	"hash/maphash"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"example.com/garnish/internal/data/automaton"
)

// A token is a whole word of a script that has spaces, or else one character with
// its marks. A key matches only whole tokens, which is all there is to finding
// whole words in English, any run of characters in Chinese, and both in one text.

type class uint8

const (
	single class = iota // a token by itself
	letter              // or a digit; a run of them is a token
	hangul              // likewise, but Korean joins its particles to foreign words
	mark                // belongs to the token before it
)

var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Bopomofo, unicode.Yi,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
	unicode.Tai_Le, unicode.New_Tai_Lue, unicode.Tai_Tham, unicode.Tai_Viet, unicode.Javanese, unicode.Balinese,
}

// These are letters that Unicode gives to no one script.
const (
	japaneseSigns = "ーｰ〆〼〱〲〳〴〵"
	joiners       = "ﾞﾟ\u200c\u200d"
)

var classes = sync.OnceValue(func() *[unicode.MaxRune + 1]class {
	all := new([unicode.MaxRune + 1]class)
	paint := func(c class, tables ...*unicode.RangeTable) {
		for _, table := range tables {
			rangetable.Visit(table, func(r rune) { all[r] = c })
		}
	}
	paint(letter, unicode.L, unicode.Nd, unicode.Pc)
	paint(hangul, unicode.Hangul)
	paint(single, unspaced...)
	paint(mark, unicode.M, rangetable.New([]rune(joiners)...))
	paint(single, unicode.Variation_Selector, rangetable.New([]rune(japaneseSigns)...))
	return all
})

var tokenSeed = maphash.MakeSeed()

// cutToken returns the symbol of the token that starts at an index, and its end.
func cutToken(classes *[unicode.MaxRune + 1]class, text []byte, start int) (symbol automaton.Symbol, end int) {
	first, size := utf8.DecodeRune(text[start:])
	kind := classes[first]
	for end = start + size; end < len(text); {
		r, size := utf8.DecodeRune(text[end:])
		if next := classes[r]; next != mark && (next != kind || kind == single) {
			break
		}
		end += size
	}
	if end == start+size {
		return automaton.Symbol(first), end
	}
	return automaton.Symbol(maphash.Bytes(tokenSeed, text[start:end])), end
}
