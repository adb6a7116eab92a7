package lake

import (
	"io"

	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/format/csv"
)

// textCodec writes events as text, between a head and a tail. A segment is a member of its own when compressed.
type textCodec struct {
	compression           compressed.Format
	head, separator, tail string

	rows        *csv.Encoder // nil for JSON
	dropsFields bool         // that rows has no column for
}

func (c textCodec) newEncoder() encoder { return &textEncoder{textCodec: c} }

func (c textCodec) newFile(w io.Writer) (framing, error) {
	return &textFile{textCodec: c, out: w, next: c.head}, nil
}

type textEncoder struct {
	textCodec
	text []byte
}

func (e *textEncoder) Add(event []byte) bool {
	if len(e.text) > 0 {
		e.text = append(e.text, e.separator...)
	}
	if e.rows == nil {
		e.text = append(e.text, event...)
		return true
	}
	var leftOut string
	e.text, leftOut = e.rows.Append(e.text, event)
	return leftOut == "" || e.dropsFields
}

func (e *textEncoder) Size() int { return len(e.text) }

func (e *textEncoder) Flush(dst []byte) ([]byte, error) {
	dst = e.compression.AppendMember(dst, e.text)
	e.text = e.text[:0]
	return dst, nil
}

type textFile struct {
	textCodec
	out  io.Writer
	next string // comes before the next segment
}

func (f *textFile) Append(segment []byte) error {
	if err := f.write(f.next); err != nil {
		return err
	}
	f.next = f.separator
	_, err := f.out.Write(segment)
	return err
}

func (f *textFile) Close() error { return f.write(f.tail) }

func (f *textFile) write(text string) error {
	if text == "" {
		return nil
	}
	_, err := f.out.Write(f.compression.AppendMember(nil, []byte(text)))
	return err
}
