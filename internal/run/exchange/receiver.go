package exchange

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// Senders is how each task of the stage before stands, as far as one receiver has
// read. One that has said nothing holds the watermark back: silence is never
// idleness. It is stored as JSON.
type Senders []senderState

type senderState struct {
	Watermark event.Time `json:"watermark"`
	Idle      bool       `json:"idle,omitempty"`
	CaughtUp  event.Time `json:"caught_up,omitempty"`
}

// Update is a record that changed how its sender stands.
type Update struct {
	header
	offset int64
}

// Expect makes sure that there are at least so many senders.
func (s *Senders) Expect(count int32) {
	for len(*s) < int(count) {
		*s = append(*s, senderState{Watermark: event.NoTime})
	}
}

// Receive turns a job's records into stored events and watermarks, and appends
// what they changed to updates. Each record's Line is its offset, and one with no
// Message is a gap in the offsets.
//
// A record's watermark takes effect before its event, and so after the record
// before it. The first therefore has a blank one put before it.
func (s *Senders) Receive(job *task.Job, updates []Update) ([]Update, error) {
	watermark, idle := s.watermark()
	if !idle {
		job.Status[0] = task.Reading
	}
	job.CaughtUp = s.caughtUp()
	if len(job.Runs) == 0 {
		return updates, nil
	}
	chunk := &job.Chunk
	chunk.Decoder = nil // the values are not JSON
	chunk.Records = slices.Insert(chunk.Records, 0, source.Record{End: chunk.Start.Offset, EndLine: chunk.Start.Line})
	for i := 1; i < len(chunk.Records); i++ {
		if record := &chunk.Records[i]; record.Message != nil {
			h, stored, err := parse(record.Raw)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", event.Place{Origin: chunk.Start.Origin, Line: record.Line}, err)
			}
			record.Raw = stored
			if h.kind == kindStart {
				job.Start = min(job.Start, h.time)
			} else if s.apply(h) {
				updates = append(updates, Update{h, record.Line})
				watermark, _ = s.watermark()
			}
		}
		job.Watermarks = append(job.Watermarks, watermark)
	}
	job.Watermarks = append(job.Watermarks, watermark)
	return updates, nil
}

// ApplyBefore applies the updates before an offset, and returns the rest. That is
// how the copy that is committed follows the one that reads ahead of the task.
func (s *Senders) ApplyBefore(offset int64, updates []Update) []Update {
	for i, update := range updates {
		if update.offset >= offset {
			return slices.Delete(updates, 0, i)
		}
		s.apply(update.header)
	}
	return updates[:0]
}

func (s *Senders) apply(h header) (changed bool) {
	s.Expect(h.sender + 1)
	sender := &(*s)[h.sender]
	was := *sender
	if h.kind == kindCaughtUp {
		sender.CaughtUp = max(was.CaughtUp, h.time)
	} else {
		sender.Watermark = max(was.Watermark, h.time)
		sender.Idle = h.kind == kindIdle
	}
	return *sender != was
}

// watermark is the least of those that are not idle or, if all are, the greatest.
func (s Senders) watermark() (watermark event.Time, idle bool) {
	least, greatest, idle := event.MaxTime, event.NoTime, true
	for _, sender := range s {
		greatest = max(greatest, sender.Watermark)
		if !sender.Idle {
			least = min(least, sender.Watermark)
			idle = false
		}
	}
	if idle {
		return greatest, true
	}
	return least, false
}

// caughtUp returns a wall time at which no sender that is not idle had a backlog.
// If all are idle it is NoTime, and the receiver's own partition tells.
func (s Senders) caughtUp() event.Time {
	least := event.MaxTime
	for _, sender := range s {
		if !sender.Idle {
			least = min(least, sender.CaughtUp)
		}
	}
	if least == event.MaxTime {
		return event.NoTime
	}
	return least
}
