package dedupe

import (
	"bytes"
	"errors"
	"time"

	"example.com/garnish/internal/data/event"
)

// A span is the times from the first to the last of a run of repeats. It is stored
// as one text: a time, or two with a slash between them.
type span struct{ from, to time.Time }

func (s span) isNear(at time.Time, reach time.Duration) bool {
	return at.After(s.from.Add(-reach)) && at.Before(s.to.Add(reach))
}

func (s span) with(at time.Time) span {
	if at.Before(s.from) {
		s.from = at
	} else if at.After(s.to) {
		s.to = at
	}
	return s
}

// MarshalJSON implements json.Marshaler.
func (s span) MarshalJSON() ([]byte, error) {
	text := s.from.AppendFormat(append(make([]byte, 0, 64), '"'), time.RFC3339Nano)
	if !s.to.Equal(s.from) {
		text = s.to.AppendFormat(append(text, '/'), time.RFC3339Nano)
	}
	return append(text, '"'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *span) UnmarshalJSON(text []byte) error {
	from, to, both := bytes.Cut(bytes.Trim(text, `"`), []byte("/"))
	err := s.from.UnmarshalText(from)
	s.to = s.from
	if both {
		err = errors.Join(err, s.to.UnmarshalText(to))
	}
	return err
}

func nanos(at time.Time) int64 { return int64(event.TimeOf(at)) }
