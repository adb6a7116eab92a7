package exchange

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// These stand for the key group of an event that may go to any task.
const (
	anyGroup = 1<<16 - 1
	// passingGroup is for one on its way to another branch. Those of one sender stay together, and so in order.
	passingGroup = anyGroup - 1
)

// everyGroup stands for the key group of an event that goes to all tasks.
const everyGroup = passingGroup - 1

// Sender makes records of what reaches the end of one task's stage. It is the
// task's encoder for that. If watermarks are to be sent too, it is also the task's
// last step, since that is how it learns them.
type Sender struct {
	operator.Observer
	number      int32
	to          *Stage
	keyed       operator.Keyed
	broadcaster operator.Broadcaster // nil unless some events go to every task
	lateLimit   time.Duration

	bundler bundler
	records []Record // the last that were returned
	turn    int32    // the task that got the last event that had no key

	marked header     // what the next stage was last told
	start  event.Time // likewise
}

// NewSender returns the sender of a task, whose stage is not the last.
func NewSender(from *Stage, number int32) *Sender {
	first := from.Next.Links[0].Step
	return &Sender{number: number, to: from.Next, keyed: first.(operator.Keyed), broadcaster: operator.BroadcasterOf(first), start: event.MaxTime}
}

// Attach makes the sender the end of its task's chain, and the last of its outputs.
func (s *Sender) Attach(chain *task.Chain) {
	s.lateLimit = chain.Env.MaxLateLimit()
	chain.Relays = true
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
	switch {
	case e.Branch != s.to.Links[0].Branch:
		group = passingGroup
	case s.broadcaster != nil && s.broadcaster.IsBroadcast(e):
		group = everyGroup
	case s.needsOwner(e):
		if key, ok := s.keyed.AppendKey(dst, e); ok {
			dst = key[:start]
			group = state.KeyGroup(key[start:])
		}
	}
	dst = binary.BigEndian.AppendUint16(dst, uint16(group))
	dst = e.AppendStored(beginItem(dst, s.taskWatermark()))
	item := dst[start+groupBytes:]
	size := bundleHeadBytes + len(item)
	if limit := s.to.MaxRecordBytes; limit != 0 && size > limit {
		return nil, fmt.Errorf("the event has %d bytes, and topic %s takes up to %d; remove fields before %s, or raise the topic's max.message.bytes if it is under 16 MiB",
			size, s.to.Topic, limit, s.to.Links[0].Name)
	}
	endItem(item)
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

// Events returns the records of what Append has framed. They are valid until its next call, or that of Marks.
func (s *Sender) Events(output task.Output, readAt event.Time) []Record {
	s.records = s.records[:0]
	s.markStart()
	if s.marked.kind == kindIdle {
		s.marked.kind = kindBundle // which ends idleness for those who get one
	}
	s.bundler.reset(s.to.Tasks)
	for group, item := range framed(output.Data) {
		if group != everyGroup {
			s.bundler.place(s.receiverOf(group), len(item), s.to.BundleBytes)
			continue
		}
		for receiver := range s.to.Tasks {
			s.bundler.place(receiver, len(item), s.to.BundleBytes)
		}
	}
	s.records = s.bundler.appendRecords(s.records, header{kind: kindBundle, sender: s.number, readAt: readAt}, output.Data)
	return s.records
}

func (s *Sender) receiverOf(group int) int32 {
	if group == passingGroup {
		return s.number % s.to.Tasks
	}
	if group != anyGroup {
		return s.to.ownerOfGroup(group)
	}
	s.turn = (s.turn + 1) % s.to.Tasks
	return s.turn
}

// Standing is what a sender's driver knows of its task, and the task's steps do not.
type Standing struct {
	Idle     bool // it will send nothing until it has read more
	ReadAt   event.Time
	Progress event.Time
	Frontier event.Time // of what it has read
	// Finished is NoTime, or a wall time at which the task had read all that this run is to read.
	Finished event.Time
}

// Marks returns the records that tell every task of the next stage how this one
// stands, if that has changed.
func (s *Sender) Marks(standing Standing) []Record {
	s.records = s.records[:0]
	if s.Task == nil {
		return nil
	}
	mark := newHeader(kindMark, s.number)
	mark.watermark = s.taskWatermark()
	mark.progress = min(standing.Progress, s.Task.Horizon.Add(s.lateLimit))
	mark.frontier = min(standing.Frontier, mark.watermark)
	mark.caughtUp = max(s.Task.CaughtUp, standing.Finished)
	mark.start = s.Task.Start
	if standing.Idle {
		mark.kind = kindIdle
	}
	if standing.Idle && s.marked.kind == kindIdle {
		mark.watermark = s.marked.watermark // receivers move an idle sender's watermark themselves
	}
	if mark != s.marked {
		s.marked = mark
		s.start = mark.start
		mark.readAt = standing.ReadAt
		s.broadcast(mark)
	}
	return s.records
}

// markStart goes ahead of any event, so that a task whose own first event comes
// late does not take that for the start of the stream.
func (s *Sender) markStart() {
	if s.Task != nil && s.Task.Start < s.start {
		s.start = s.Task.Start
		mark := newHeader(kindMark, s.number)
		mark.start = s.start
		s.broadcast(mark)
		s.marked.kind = kindBundle
	}
}

func (s *Sender) broadcast(mark header) {
	value := mark.appendTo(nil)
	for receiver := range s.to.Tasks {
		s.records = append(s.records, Record{Task: receiver, Value: value})
	}
}
