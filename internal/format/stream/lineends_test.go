package stream

import (
	"bytes"
	"slices"
	"testing"
	"unicode/utf8"
)

func FuzzFindLineEnds(f *testing.F) {
	for _, piece := range []string{"", "\n", "a\r", "{\"a\":1}\n", "東京\n", "\xE9\n"} {
		for _, size := range []uint16{0, 1, 62, 63, 64, 65, 127, 128, 3000} {
			f.Add([]byte(piece), size, uint8(1), byte('\n'))
			f.Add([]byte(piece), size, uint8(200), byte('\r'))
			f.Add([]byte(piece), size, uint8(200), byte('\n'))
		}
	}
	f.Fuzz(func(t *testing.T, piece []byte, padding uint16, repeats uint8, eol byte) {
		text := append(bytes.Repeat([]byte("x"), int(padding)), bytes.Repeat(piece, int(repeats))...)
		for _, text := range [][]byte{text, append(bytes.Clone(piece), text[:padding]...)} {
			want := []int{-1}
			for i, c := range text {
				if c == eol {
					want = append(want, i)
				}
			}
			if got, valid := findLineEnds([]int{-1}, text, eol); !slices.Equal(got, want) || valid != utf8.Valid(text) {
				t.Errorf("%q: got %v and %t, want %v", text, got, valid, want)
			}
		}
	})
}
