package csv

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// In a column that is used as a key, 3.10 may be a version and 12E3 a part's number,
// which are other keys than 3.1 and 12000. Such cells stay text, unless the column
// pads all its fractions to one length: then they are amounts, and no two can be confused.

// padding is what a column's plain numbers show of how they were written.
type padding struct {
	scale  int  // the digits of the first fraction, or 0
	padded bool // some fraction has a spare zero
	uneven bool // the fractions differ in length, or some number has a bare exponent
}

func (p *padding) observe(number []byte) {
	codeLike := event.IsCodeLike(number)
	_, fraction, found := bytes.Cut(number, []byte("."))
	if !found {
		p.uneven = p.uneven || codeLike
		return
	}
	if p.scale == 0 {
		p.scale = len(fraction)
	}
	p.padded = p.padded || codeLike
	p.uneven = p.uneven || len(fraction) != p.scale
}

// mayHoldCodes reports whether the cells of a column that look like codes are to stay text.
func (s *Survey) mayHoldCodes(name string) bool {
	if !slices.Contains(config.KeyColumns(&s.settings), name) {
		return false
	}
	padded := false
	for _, columns := range s.families {
		if e := columns[name]; e != nil {
			if e.padding.uneven {
				return true
			}
			padded = padded || e.padding.padded
		}
	}
	return !padded
}
