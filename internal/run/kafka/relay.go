package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// Format 1. The value of a repartition topic's record is
//
//	version(1) kind(1) sender(4) watermark(8) [stored event]
//
// where the watermark is the sending task's, before the event. A mark of the kind
// caught-up has in its place a wall time at which the sender had no backlog, and
// one of the kind start the earliest event time that it knows of. In a job's
// output each such value follows its key group(2) and its length(4).
const (
	kindEvent     = 'e'
	kindWatermark = 'w'
	kindIdle      = 'i'
	kindCaughtUp  = 'c'
	kindStart     = 's'

	headBytes  = 14
	frameBytes = 6
	anyGroup   = 1<<16 - 1

	// batchFramingBytes is more than a batch needs around one value.
	batchFramingBytes = 256
	// quietMarkPeriod spaces the marks that only the wall clock has moved.
	quietMarkPeriod = time.Second
)

// relay sends what reaches the end of one task's stage to the next stage. It is
// the task's encoder for that. If the watermark is to be sent too, it is also
// the task's last step, since that is how it learns it.
type relay struct {
	operator.Onlooker
	sender int32
	to     *stage
	keyed  operator.Keyed

	turn       int32 // the task that got the last event that had no key
	sent       mark
	sentAt     time.Time
	caughtUp   event.Time // as last sent
	caughtUpAt time.Time
	start      event.Time // as last sent
}

func newRelay(from taskID) *relay {
	to := from.stage.next
	return &relay{sender: from.number, to: to, keyed: to.links[0].Step.(operator.Keyed), start: event.MaxTime}
}

// Append implements task.Encoder.
func (r *relay) Append(dst []byte, e *event.Event) ([]byte, error) {
	start := len(dst)
	group := anyGroup
	if r.needsOwner(e) {
		if key, ok := r.keyed.AppendKey(dst, e); ok {
			dst = key[:start]
			group = state.KeyGroup(key[start:])
		}
	}
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(group)), 0, 0, 0, 0)
	dst = e.AppendStored(appendHead(dst, mark{kind: kindEvent, sender: r.sender, watermark: r.watermark()}))
	size := len(dst) - start - frameBytes
	limit := r.to.messageBytes - batchFramingBytes
	if size > limit {
		return nil, fmt.Errorf("the event has %d bytes, and topic %s takes up to %d; remove fields before %s, or raise the topic's max.message.bytes if it is under 16 MiB",
			size, r.to.topics[0], limit, r.to.links[0].Name)
	}
	binary.BigEndian.PutUint32(dst[start+2:], uint32(size))
	return dst, nil
}

func (r *relay) needsOwner(e *event.Event) bool {
	if r.to.cut.When == nil {
		return true
	}
	applies, err := r.to.cut.When.Bool(e, nil)
	return applies || err != nil // the receiver meets the error again, and reports it
}

func (r *relay) watermark() event.Time {
	if r.Task == nil {
		return event.NoTime
	}
	return r.Task.Watermark
}

func appendHead(dst []byte, m mark) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, formatVersion, m.kind), uint32(m.sender))
	return binary.BigEndian.AppendUint64(dst, uint64(m.watermark))
}

// records returns what Append has framed in data, which may be used again.
func (r *relay) records(data []byte, count int64) []kgo.Record {
	data = bytes.Clone(data)
	if r.sent.kind == kindIdle {
		r.sent.kind = kindEvent // which ends idleness for those who get one
	}
	records := slices.Grow(r.startMarks(), int(count))
	now := time.Now()
	for range count {
		group := int(binary.BigEndian.Uint16(data))
		end := frameBytes + int(binary.BigEndian.Uint32(data[2:]))
		owner := r.to.ownerOf(group)
		if group == anyGroup {
			r.turn = (r.turn + 1) % r.to.tasks
			owner = r.turn
		}
		records = append(records, kgo.Record{Topic: r.to.topics[0], Partition: owner, Value: data[frameBytes:end], Timestamp: now})
		data = data[end:]
	}
	return records
}

// marks returns the records that tell every task of the next stage how this one
// stands, if they need telling. A commit that is due anyway takes them at no cost.
func (r *relay) marks(idle, due bool) []kgo.Record {
	m := mark{kind: kindWatermark, sender: r.sender, watermark: r.watermark()}
	if idle {
		m.kind = kindIdle
	}
	// Receivers move an idle sender's watermark themselves.
	moved := !idle && m.watermark != r.sent.watermark && (due || time.Since(r.sentAt) >= quietMarkPeriod)
	if m.kind == r.sent.kind && !moved {
		return nil
	}
	r.sent = m
	r.sentAt = time.Now()
	return r.broadcast(m)
}

// caughtUpMarks lets the next stage tell a silent key from one whose events are
// still in this task's backlog.
func (r *relay) caughtUpMarks(idle bool) []kgo.Record {
	if idle || r.Task.CaughtUp < r.caughtUp.Add(quietMarkPeriod) || time.Since(r.caughtUpAt) < quietMarkPeriod {
		return nil
	}
	r.caughtUp = r.Task.CaughtUp
	r.caughtUpAt = time.Now()
	return r.broadcast(mark{kind: kindCaughtUp, sender: r.sender, watermark: r.caughtUp})
}

// startMarks goes ahead of any event, so that a task whose own first event comes
// late does not take that for the start of the stream.
func (r *relay) startMarks() []kgo.Record {
	if r.Task == nil || r.Task.Start >= r.start {
		return nil
	}
	r.start = r.Task.Start
	return r.broadcast(mark{kind: kindStart, sender: r.sender, watermark: r.start})
}

func (r *relay) broadcast(m mark) []kgo.Record {
	records := make([]kgo.Record, r.to.tasks)
	value := appendHead(nil, m)
	for i := range records {
		records[i] = kgo.Record{Topic: r.to.topics[0], Partition: int32(i), Value: value}
	}
	return records
}
