package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// mostSenders bounds what a damaged record can make a receiver allocate.
const mostSenders = storesPerStage

// mark is what a record of a repartition topic says of its sender.
type mark struct {
	kind      byte
	sender    int32
	watermark event.Time
	offset    int64
}

// senders is how each task of the stage before stands. One that has said nothing
// holds the watermark back: silence is never idleness.
type senders []sender

type sender struct {
	Watermark event.Time `json:"watermark"`
	Idle      bool       `json:"idle,omitempty"`
	CaughtUp  event.Time `json:"caught_up,omitempty"`
}

func (s *senders) expect(count int32) {
	for len(*s) < int(count) {
		*s = append(*s, sender{Watermark: event.NoTime})
	}
}

// heed reports whether the mark was news.
func (s *senders) heed(m mark) bool {
	s.expect(m.sender + 1)
	one := &(*s)[m.sender]
	was := *one
	if m.kind == kindCaughtUp {
		one.CaughtUp = max(was.CaughtUp, m.watermark)
	} else {
		one.Watermark = max(was.Watermark, m.watermark)
		one.Idle = m.kind == kindIdle
	}
	return *one != was
}

// heedBefore heeds the marks before an offset, and returns the rest.
func (s *senders) heedBefore(marks []mark, offset int64) []mark {
	for i, m := range marks {
		if m.offset >= offset {
			return marks[:copy(marks, marks[i:])]
		}
		s.heed(m)
	}
	return marks[:0]
}

// watermark is the least of those that are not idle or, if all are, the greatest.
func (s senders) watermark() (watermark event.Time, idle bool) {
	least, greatest, idle := event.MaxTime, event.NoTime, true
	for _, one := range s {
		greatest = max(greatest, one.Watermark)
		if !one.Idle {
			least = min(least, one.Watermark)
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
func (s senders) caughtUp() event.Time {
	least := event.MaxTime
	for _, one := range s {
		if !one.Idle {
			least = min(least, one.CaughtUp)
		}
	}
	if least == event.MaxTime {
		return event.NoTime
	}
	return least
}

// job is a task's job, and the marks in it that changed how a sender stands.
type job struct {
	*task.Job
	marks   []mark
	counted int // records
}

// countEvents returns how many of the next records were more than a gap in the offsets.
func (j *job) countEvents(records int) (events int64) {
	for i := j.counted; i < j.counted+records; i++ {
		if j.Chunk.Records[i].Message != nil {
			events++
		}
	}
	j.counted += records
	return events
}

// receive turns the job's records into stored events and watermarks. A record's
// watermark takes effect before its event, and so after the record before it.
// The first has a blank one put before it.
func (s *senders) receive(j *job) error {
	watermark, idle := s.watermark()
	if !idle {
		j.Status[0] = task.Reading
	}
	j.CaughtUp = s.caughtUp()
	if len(j.Runs) == 0 {
		return nil
	}
	chunk := &j.Chunk
	chunk.Decoder = nil // the values are not JSON
	chunk.Records = append(chunk.Records, source.Record{})
	copy(chunk.Records[1:], chunk.Records)
	chunk.Records[0] = source.Record{End: chunk.Start.Offset, EndLine: chunk.Start.Line}
	for i := 1; i < len(chunk.Records); i++ {
		if record := &chunk.Records[i]; record.Message != nil {
			m, stored, err := cutHead(record.Raw)
			if err != nil {
				return fmt.Errorf("%s: %w", event.Place{Origin: chunk.Start.Origin, Line: record.Line}, err)
			}
			record.Raw, m.offset = stored, record.Line
			if m.kind == kindStart {
				j.Start = min(j.Start, m.watermark)
			} else if s.heed(m) {
				j.marks = append(j.marks, m)
				watermark, _ = s.watermark()
			}
		}
		j.Watermarks = append(j.Watermarks, watermark)
	}
	j.Watermarks = append(j.Watermarks, watermark)
	return nil
}

// cutHead returns no stored event for a record that is only a mark.
func cutHead(value []byte) (m mark, stored []byte, err error) {
	if len(value) >= headBytes {
		if version := value[0]; version > formatVersion && version < ' ' {
			return m, nil, fmt.Errorf("the record is in format %d, and this version of Garnish reads up to %d; upgrade it", version, formatVersion)
		}
		m = mark{kind: value[1], sender: int32(binary.BigEndian.Uint32(value[2:])), watermark: event.Time(binary.BigEndian.Uint64(value[6:]))}
		switch {
		case value[0] != formatVersion || m.sender < 0 || m.sender >= mostSenders:
		case m.kind == kindEvent:
			return m, value[headBytes:], nil
		case m.kind == kindWatermark || m.kind == kindIdle || m.kind == kindCaughtUp || m.kind == kindStart:
			return m, nil, nil
		}
	}
	return m, nil, errForeign
}

var errForeign = errors.New("this is no record of Garnish's; keep other producers away from internal topics")
