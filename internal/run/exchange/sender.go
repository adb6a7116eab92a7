package exchange

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// In a job's output, each record's value follows its key group(2) and its length(4).
const (
	frameBytes = 6
	anyGroup   = 1<<16 - 1
)

// Sender makes records of what reaches the end of one task's stage. It is the
// task's encoder for that. If watermarks are to be sent too, it is also the task's
// last step, since that is how it learns them.
type Sender struct {
	operator.Observer
	number     int32
	to         *Stage
	keyed      operator.Keyed
	markPeriod time.Duration

	records []Record // the last that were returned
	turn    int32    // the task that got the last event that had no key

	// What the next stage was last told, and at what wall time.
	watermark, caughtUp     header
	watermarkAt, caughtUpAt event.Time
	start                   event.Time
}

// NewSender returns the sender of a task, whose stage is not the last. Marks that
// only the wall clock has moved are at least markPeriod apart.
func NewSender(from *Stage, number int32, markPeriod time.Duration) *Sender {
	return &Sender{
		number:     number,
		to:         from.Next,
		keyed:      from.Next.Links[0].Step.(operator.Keyed),
		markPeriod: markPeriod,
		start:      event.MaxTime,
	}
}

// Attach makes the sender the end of its task's chain, and the last of its outputs.
func (s *Sender) Attach(chain *task.Chain) {
	chain.DefaultOutput = len(chain.Encoders)
	chain.Encoders = append(slices.Clip(chain.Encoders), s)
	if s.to.Previous.SendsWatermarks {
		chain.Links = append(slices.Clip(chain.Links), task.Link{Step: s, Name: "repartition"})
	}
}

// Append implements task.Encoder.
func (s *Sender) Append(dst []byte, e *event.Event) ([]byte, error) {
	start := len(dst)
	group := anyGroup
	if s.needsOwner(e) {
		if key, ok := s.keyed.AppendKey(dst, e); ok {
			dst = key[:start]
			group = state.KeyGroup(key[start:])
		}
	}
	dst = binary.BigEndian.AppendUint16(dst, uint16(group))
	dst = binary.BigEndian.AppendUint32(dst, 0)
	dst = header{kindEvent, s.number, s.taskWatermark()}.appendTo(dst)
	dst = e.AppendStored(dst)
	size := len(dst) - start - frameBytes
	if limit := s.to.MaxRecordBytes; limit != 0 && size > limit {
		return nil, fmt.Errorf("the event has %d bytes, and topic %s takes up to %d; remove fields before %s, or raise the topic's max.message.bytes if it is under 16 MiB",
			size, s.to.Topic, limit, s.to.Links[0].Name)
	}
	binary.BigEndian.PutUint32(dst[start+2:], uint32(size))
	return dst, nil
}

func (s *Sender) needsOwner(e *event.Event) bool {
	if s.to.when == nil {
		return true
	}
	applies, err := s.to.when.Bool(e, nil)
	return applies || err != nil // the receiver meets the error again, and reports it
}

// taskWatermark never says that input has ended: each task hears that from its own input.
func (s *Sender) taskWatermark() event.Time {
	if s.Task == nil || s.Task.Watermark == event.MaxTime {
		return event.NoTime
	}
	return s.Task.Watermark
}

// Events returns the records of what Append has framed. The output may then be used again.
func (s *Sender) Events(output task.Output) []Record {
	s.records = s.records[:0]
	s.markStart()
	if s.watermark.kind == kindIdle {
		s.watermark.kind = kindEvent // which ends idleness for those who get one
	}
	for data := bytes.Clone(output.Data); len(data) > 0; {
		group := int(binary.BigEndian.Uint16(data))
		end := frameBytes + int(binary.BigEndian.Uint32(data[2:]))
		s.records = append(s.records, Record{Task: s.receiverOf(group), Value: data[frameBytes:end]})
		data = data[end:]
	}
	return s.records
}

func (s *Sender) receiverOf(group int) int32 {
	if group != anyGroup {
		return s.to.ownerOfGroup(group)
	}
	s.turn = (s.turn + 1) % s.to.Tasks
	return s.turn
}

// Marks returns the records that tell every task of the next stage how this one
// stands, if they need telling. A commit that is due anyway takes them at no cost.
func (s *Sender) Marks(now event.Time, idle, commitIsDue bool) []Record {
	s.records = s.records[:0]
	if s.Task == nil {
		return nil
	}
	s.markStart()
	s.markWatermark(now, idle, commitIsDue)
	if !idle {
		s.markCaughtUp(now)
	}
	return s.records
}

// markStart goes ahead of any event, so that a task whose own first event comes
// late does not take that for the start of the stream.
func (s *Sender) markStart() {
	if s.Task != nil && s.Task.Start < s.start {
		s.start = s.Task.Start
		s.broadcast(header{kindStart, s.number, s.start})
	}
}

func (s *Sender) markWatermark(now event.Time, idle, commitIsDue bool) {
	mark := header{kindWatermark, s.number, s.taskWatermark()}
	if idle {
		mark.kind = kindIdle
	}
	moved := !idle && mark.time != s.watermark.time // receivers move an idle sender's watermark themselves
	timely := commitIsDue || s.periodIsOver(s.watermarkAt, now)
	if mark.kind != s.watermark.kind || moved && timely {
		s.watermark = mark
		s.watermarkAt = now
		s.broadcast(mark)
	}
}

// markCaughtUp lets the next stage tell a silent key from one whose events are
// still in this task's backlog.
func (s *Sender) markCaughtUp(now event.Time) {
	mark := header{kindCaughtUp, s.number, s.Task.CaughtUp}
	moved := mark.time > s.caughtUp.time && s.periodIsOver(s.caughtUp.time, mark.time)
	if moved && s.periodIsOver(s.caughtUpAt, now) {
		s.caughtUp = mark
		s.caughtUpAt = now
		s.broadcast(mark)
	}
}

// periodIsOver is also true if the wall clock has been set back.
func (s *Sender) periodIsOver(began, now event.Time) bool {
	return now < began || now >= began.Add(s.markPeriod)
}

func (s *Sender) broadcast(mark header) {
	value := mark.appendTo(nil)
	for receiver := range s.to.Tasks {
		s.records = append(s.records, Record{Task: receiver, Value: value})
	}
}
