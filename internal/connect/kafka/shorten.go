package kafka

import (
	"bytes"
	"errors"

	"example.com/garnish/internal/data/event"
)

// minTextBytes is the shortest that a report's texts are cut to.
const minTextBytes = 64

// appendShortened cuts the report in e until the topic takes it. The key and the
// headers are given up last.
func (enc *Encoder) appendShortened(dst []byte, e *event.Event) (framed []byte, err error) {
	report := bytes.Clone(e.JSON())
	for {
		for room := max(enc.target.MaxRecordBytes/2, minTextBytes); room >= minTextBytes; room /= 2 {
			if err := e.Load(shorten(report, room)); err != nil {
				return nil, err
			}
			framed, err = enc.appendWhole(dst, e)
			if !errors.Is(err, errTooLarge) {
				return framed, err
			}
		}
		if e.Message == nil {
			return nil, err
		}
		e.Message = nil
	}
}

// shorten returns a report that says it is truncated, with at most room bytes in
// each text that may quote the record.
func shorten(report []byte, room int) []byte {
	room -= room % 4 // so that base64 stays whole
	short := []byte{'{'}
	for name, value := range event.Members(report) {
		quotes := event.NameIs(name, "raw") || event.NameIs(name, "raw_base64") || event.NameIs(name, "error")
		if text := event.Text(value); quotes && len(text) > room {
			value = event.AppendString(nil, bytes.ToValidUTF8(text[:room], nil))
		}
		short = event.AppendMember(short, name, value)
	}
	return append(event.AppendComma(short), `"truncated":true}`...)
}
