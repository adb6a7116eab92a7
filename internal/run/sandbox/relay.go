package sandbox

import (
	"bytes"
	"encoding/binary"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// relay sends what reaches the end of one task's stage to the next stage. It is
// the task's encoder for that, and its last step, which is how it learns the
// watermark. In a job's output an event is its task(1), the watermark(8) and
// its stored form, after a length.
type relay struct {
	operator.Onlooker
	to    *stage
	keyed operator.Keyed

	turn int // the task that got the last event that had no key
	sent mark
}

// Append implements task.Encoder.
func (r *relay) Append(dst []byte, e *event.Event) ([]byte, error) {
	dst = binary.BigEndian.AppendUint64(append(dst, byte(r.taskOf(e))), uint64(r.watermark()))
	return event.AppendSized(dst, e.AppendStored(nil)), nil
}

func (r *relay) taskOf(e *event.Event) int {
	applies := true
	err := error(nil)
	if when := r.to.cut.When; when != nil {
		applies, err = when.Bool(e, nil)
	}
	if key, ok := r.keyed.AppendKey(nil, e); ok && (applies || err != nil) {
		return r.to.ownerOf(state.KeyGroup(key))
	}
	r.turn = (r.turn + 1) % r.to.tasks
	return r.turn
}

// watermark leaves it to the driver to tell the next stage that input has ended.
func (r *relay) watermark() event.Time {
	if r.Task.Watermark == event.MaxTime {
		return event.NoTime
	}
	return r.Task.Watermark
}

// send delivers what Append has put in data, and then news of how its task stands.
func (r *relay) send(from *worker, data []byte) {
	for data = bytes.Clone(data); len(data) > 0; {
		r.sent = mark{watermark: event.Time(binary.BigEndian.Uint64(data[1:])), start: r.Task.Start}
		stored, rest, _ := event.CutSized(data[9:])
		r.to.inbox = append(r.to.inbox, delivery{task: int(data[0]), record: source.Record{Raw: stored}, sender: from.number, mark: r.sent})
		data = rest
	}
	if now := (mark{r.watermark(), r.Task.Start, from.task.Resting() && from.task.Counts().Parked == 0}); now != r.sent {
		r.sent = now
		r.to.inbox = append(r.to.inbox, delivery{sender: from.number, mark: now})
	}
}
