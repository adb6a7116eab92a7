package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"example.com/garnish/internal/data/charset"
)

// UTF8 is the encoding of a text that has no byte-order mark, unless another is set.
const UTF8 = "utf-8"

const byteOrderMark = "\uFEFF"

// EncodingAdvice ends the message for bytes that are not text.
const EncodingAdvice = "if the file is in another encoding, set encoding to its name, such as windows-1252, windows-1250, shift_jis or utf-16le"

// CheckUTF8 returns the error for a record that is not UTF-8, or nil.
func CheckUTF8(record []byte) error {
	if utf8.Valid(record) {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(record)
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("byte 0x%02X is not UTF-8; %s", record[0], EncodingAdvice)
		}
		record = record[size:]
	}
}

// SetEncoding says what the bytes of an Input, of which none has been consumed, are
// encoded in, unless they start with a byte-order mark. It skips that mark, which
// counts in offsets as UTF-8's does. UTF-8 itself is read as it stands.
func (in *Input) SetEncoding(name string) error {
	decoder, isUTF8, err := charset.NewDecoder(name)
	if err != nil {
		return err
	}
	start, _ := in.Peek(len(byteOrderMark)) // a fault will come again
	wideMark := bytes.HasPrefix(start, []byte("\xFF\xFE")) || bytes.HasPrefix(start, []byte("\xFE\xFF"))
	if wideMark || !isUTF8 && string(start) != byteOrderMark {
		t := &transcoder{r: in.r, decoder: decoder, raw: slices.Clone(in.held()), fault: errors.Unwrap(in.fault)}
		if wideMark {
			t.out = []byte(byteOrderMark)
		}
		in.r = t
		in.buffer = in.buffer[:0]
		in.next = 0
		in.fault = nil
	}
	if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		in.Skip(len(start))
	}
	return nil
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
			t.raw = t.raw[:len(t.raw)+n]
			if !IsEnd(err) {
				t.fault = err
			}
		}
		if t.text == nil {
			t.text = make([]byte, 4*blockBytes)
		}
		// The decoders fail only for want of input or room, which the next round supplies.
		written, used, _ := t.decoder.Transform(t.text, t.raw, errors.Is(err, io.EOF))
		t.raw = t.raw[:copy(t.raw, t.raw[used:])]
		t.out = t.text[:written]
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
