package parquet

import "encoding/binary"

const labelWordsBytes = 16

// label is the text before a field's value in an object that has the struct's fields
// in order and no spaces, such as `,"name":`. The zero value starts nothing.
type label struct {
	text        string
	words, mask [2]uint64 // of a text that they can hold
}

func newLabel(text []byte) label {
	var padded, mask [labelWordsBytes]byte
	for i := range copy(padded[:], text) {
		mask[i] = 0xFF
	}
	word := binary.LittleEndian.Uint64
	return label{
		text:  string(text),
		words: [2]uint64{word(padded[:]), word(padded[8:])},
		mask:  [2]uint64{word(mask[:]), word(mask[8:])},
	}
}

func (l *label) starts(text []byte) bool {
	if uint(len(l.text)-1) < labelWordsBytes && len(text) >= labelWordsBytes {
		word := binary.LittleEndian.Uint64
		return word(text)&l.mask[0] == l.words[0] && word(text[8:])&l.mask[1] == l.words[1]
	}
	return l.text != "" && len(text) >= len(l.text) && string(text[:len(l.text)]) == l.text
}
