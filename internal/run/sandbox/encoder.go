package sandbox

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
)

// lines is the encoder of every output.
type lines struct {
	records *record.Output // nil unless the output has keys
	show    bool
}

func (l lines) Append(dst []byte, e *event.Event) ([]byte, error) {
	value := event.Compact(e.JSON(), e.Arena())
	if l.records == nil {
		return append(append(dst, value...), '\n'), nil
	}
	preview, err := l.records.Preview(e)
	if l.show {
		return append(preview.AppendTo(dst, value), '\n'), err
	}
	return append(append(dst, value...), '\n'), err
}
