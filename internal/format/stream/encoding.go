package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// The encodings that are told apart without a setting.
const (
	UTF8        = "utf-8"
	Windows1252 = "windows-1252"
	utf16LE     = "utf-16le"
	utf16BE     = "utf-16be"
	utf32LE     = "utf-32le"
	utf32BE     = "utf-32be"
)

const byteOrderMark = "\uFEFF"

var byteOrderMarks = []struct{ mark, encoding string }{
	{byteOrderMark, UTF8},
	{"\xFF\xFE\x00\x00", utf32LE},
	{"\x00\x00\xFE\xFF", utf32BE},
	{"\xFF\xFE", utf16LE},
	{"\xFE\xFF", utf16BE},
}

// ProofBytes is as much as UnicodeEncoding looks at.
const ProofBytes = 64

// UnicodeEncoding returns the encoding that the first bytes of a text prove, by
// a byte-order mark or by the zeros of UTF-16, or "".
func UnicodeEncoding(start []byte) string {
	for _, m := range byteOrderMarks {
		if bytes.HasPrefix(start, []byte(m.mark)) {
			return m.encoding
		}
	}
	start = start[:min(len(start), ProofBytes)]
	var zeros [2]int
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch least := max(len(start)/4, 2); {
	case zeros[1] >= least && zeros[0] <= zeros[1]/8:
		return utf16LE
	case zeros[0] >= least && zeros[1] <= zeros[0]/8:
		return utf16BE
	}
	return ""
}

// LooksWestern reports whether a sample is Windows-1252 rather than damaged
// UTF-8 or another code page: it has bytes beyond ASCII, none of them form
// UTF-8, and they are sprinkled among ASCII as accents and quotes are.
func LooksWestern(sample []byte) bool {
	const unlikely, longestRun = "\x81\x8D\x8F\x90\x9D\xFE\xFF", 3
	if utf8.Valid(sample) {
		return false
	}
	found, run := false, 0
	for i, c := range sample {
		if c < utf8.RuneSelf {
			run = 0
			continue
		}
		if !utf8.FullRune(sample[i:]) {
			break
		}
		_, size := utf8.DecodeRune(sample[i:])
		if run++; size > 1 || run > longestRun || strings.IndexByte(unlikely, c) >= 0 {
			return false
		}
		found = true
	}
	return found
}

// CheckUTF8 returns the error for a record that is not UTF-8, or nil.
func CheckUTF8(record []byte) error {
	if utf8.Valid(record) {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(record)
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("byte 0x%02X is not UTF-8; if the file is in another encoding, "+
				"name it, as in encoding: windows-1252", record[0])
		}
		record = record[size:]
	}
}

// SetEncoding says what the bytes of an Input, of which none has been consumed,
// are encoded in. It skips a byte-order mark.
func (in *Input) SetEncoding(name string) error {
	enc, err := encodingOf(name)
	if err != nil {
		return err
	}
	if enc != nil {
		in.r = &transcoder{r: in.r, decoder: enc.NewDecoder(), raw: slices.Clone(in.held()), fault: errors.Unwrap(in.fault)}
		in.buffer, in.next, in.fault = in.buffer[:0], 0, nil
	}
	if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		in.Skip(len(start))
	}
	return nil
}

// encodingOf returns nil for UTF-8, which needs no decoding.
func encodingOf(name string) (encoding.Encoding, error) {
	label := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch label {
	case UTF8, "utf8", "utf-8-sig":
		return nil, nil
	case utf32LE, "utf-32":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case utf32BE:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case "latin-1":
		label = Windows1252
	}
	for _, spelling := range []string{label, name} {
		if enc, err := htmlindex.Get(spelling); err == nil && enc != encoding.Replacement {
			return enc, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16, windows-1252 or shift_jis", name)
}

// transcoder is a transform.Reader that can go on after ErrPending, and that
// turns what cannot be decoded into a byte that is not UTF-8, so that its
// record is refused.
type transcoder struct {
	r         io.Reader
	decoder   transform.Transformer
	fault     error
	raw       []byte // read but not decoded
	text, out []byte // out is the part of text that has not been delivered
}

func (t *transcoder) Read(p []byte) (int, error) {
	const blockBytes = 32 << 10
	for len(t.out) == 0 {
		err := t.fault
		if err == nil && len(t.raw) < blockBytes {
			var n int
			t.raw = slices.Grow(t.raw, blockBytes)
			n, err = t.r.Read(t.raw[len(t.raw):cap(t.raw)])
			if t.raw = t.raw[:len(t.raw)+n]; !IsEnd(err) {
				t.fault = err
			}
		}
		if t.text == nil {
			t.text = make([]byte, 4*blockBytes)
		}
		// The decoders fail only for want of input or room, which the next round supplies.
		written, used, _ := t.decoder.Transform(t.text, t.raw, errors.Is(err, io.EOF))
		t.raw, t.out = t.raw[:copy(t.raw, t.raw[used:])], t.text[:written]
		if bytes.ContainsRune(t.out, utf8.RuneError) {
			t.out = bytes.ReplaceAll(t.out, []byte("\uFFFD"), []byte{0xFF})
		}
		if written == 0 && err != nil {
			return 0, err
		}
	}
	n := copy(p, t.out)
	t.out = t.out[n:]
	return n, nil
}
