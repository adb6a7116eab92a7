package exchange

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// memoryLog has the records of all senders, and counts how many are read.
type memoryLog struct {
	values      [][]byte
	next, reads int64
	ends        bool
}

func (l *memoryLog) Read(_ context.Context, chunk *source.Chunk) (bool, error) {
	chunk.Reset()
	for ; l.next < int64(len(l.values)) && len(chunk.Records) < 10; l.next++ {
		chunk.Records = append(chunk.Records, source.Record{Raw: l.values[l.next], Message: new(event.Message), Line: l.next, End: l.next + 1})
		l.reads++
	}
	return len(chunk.Records) > 0, nil
}

func (l *memoryLog) Seek(_ context.Context, to source.Position) error {
	l.next = to.Offset
	return nil
}

func (l *memoryLog) Ended() bool { return l.ends && l.next == int64(len(l.values)) }

func (l *memoryLog) event(sender int32, at, readAt event.Time) {
	e := event.NewBatch(new(event.Layout)).Add()
	_ = e.Load([]byte("{}"))
	e.Time = at
	h := newHeader(kindEvent, sender)
	h.watermark, h.readAt = at, readAt
	l.values = append(l.values, e.AppendStored(h.appendTo(nil)))
}

func (l *memoryLog) mark(kind byte, sender int32, frontier, caughtUp event.Time) {
	h := newHeader(kind, sender)
	h.watermark, h.frontier, h.caughtUp, h.readAt = frontier, frontier, caughtUp, caughtUp
	l.values = append(l.values, h.appendTo(nil))
}

type rig struct {
	*testing.T
	*Receiver
	log       memoryLog
	cfg       ReceiverConfig
	watermark event.Time
	status    task.Status
}

func newRig(t *testing.T, senders int32, bufferBytes int) *rig {
	r := &rig{T: t, watermark: event.NoTime}
	r.cfg = ReceiverConfig{Log: &r.log, Ordered: true, IdleLease: 100, BufferBytes: bufferBytes}
	r.cfg.Senders.Expect(senders)
	r.restart()
	return r
}

func (r *rig) restart() {
	r.log.next = r.cfg.From.Offset
	r.Receiver = NewReceiver(r.cfg)
}

// job commits one job, and returns the times of its events.
func (r *rig) job() (times []event.Time) {
	job := &task.Job{Status: make([]task.Status, 1), CaughtUp: make([]event.Time, 1), Chunk: source.Chunk{Size: 1000}}
	if err := r.Fill(r.Context(), job); err != nil {
		r.Fatal(err)
	}
	var receipt Receipt
	r.Note(&receipt)
	r.cfg.Senders.Apply(receipt.Updates...)
	r.status = job.Status[0]
	for i, record := range job.Chunk.Records {
		r.cfg.From.Offset = record.End
		r.watermark = job.Watermarks[i]
		if record.Raw != nil {
			times = append(times, orderOf(record.Raw))
		}
	}
	return times
}

func (r *rig) expect(want ...event.Time) {
	r.Helper()
	if got := slices.Concat(r.job(), r.job(), r.job()); !slices.Equal(got, want) {
		r.Fatalf("got events at %v, want %v", got, want)
	}
}

func TestAnEventWaitsForABacklogButNotForASenderThatHasCaughtUp(t *testing.T) {
	r := newRig(t, 2, 1<<20)
	r.log.event(0, 20, 1000)
	r.log.mark(kindMark, 0, 20, 1000)
	r.log.mark(kindMark, 1, 5, 900) // which is from before the event was read
	r.expect()
	r.log.event(1, 10, 1000)
	r.expect(10)
	r.log.mark(kindMark, 1, 10, 1000)
	r.expect(20)
	r.log.event(0, 30, 1100)
	r.log.mark(kindMark, 1, 31, 1000) // it has a backlog, but is past the event
	r.expect(30)
}

func TestAWrongClockKeepsNoOtherEventWaiting(t *testing.T) {
	const hour = event.Time(time.Hour)
	r := newRig(t, 2, 1<<20)
	r.log.event(0, 10, 1000)
	r.log.event(0, hour, 1000)
	r.log.event(1, 20, 1000)
	r.log.event(1, 40, 1000)
	r.expect(10)
	r.log.event(0, 30, 1000)
	r.log.mark(kindMark, 0, 30, 1000)
	r.expect(20, hour, 30, 40)
}

func TestIdlenessLapses(t *testing.T) {
	r := newRig(t, 2, 1<<20)
	r.log.mark(kindIdle, 0, 10, 1000)
	r.expect()
	if r.watermark != event.NoTime || r.status != task.Reading {
		t.Fatalf("a silent sender was taken for idle: %d, %d", r.watermark, r.status)
	}
	r.log.mark(kindMark, 1, 50, 1050)
	r.expect()
	if r.watermark != 50 {
		t.Fatalf("an idle sender holds the watermark at %d", r.watermark)
	}
	r.restart()
	r.log.mark(kindMark, 1, 90, 2000)
	r.expect()
	if r.watermark > 50 {
		t.Fatalf("the watermark is %d, though a sender has not been heard from", r.watermark)
	}
}

func TestSendersAreMergedInBoundedMemoryThroughRestarts(t *testing.T) {
	const events, bufferBytes = 3000, 5000
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		senders := 1 + random.IntN(5)
		r := newRig(t, int32(senders), bufferBytes)
		shares := make([][]event.Time, senders)
		var want, got []event.Time
		for at := range event.Time(events) {
			sender := random.IntN(senders)
			shares[sender] = append(shares[sender], at)
			want = append(want, at)
		}
		for len(r.log.values) < events {
			sender := random.IntN(senders)
			burst := min(len(shares[sender]), random.IntN(1000))
			for _, at := range shares[sender][:burst] {
				r.log.event(int32(sender), at, 1)
			}
			shares[sender] = shares[sender][burst:]
		}
		r.log.ends = true
		restarts := seed%2 == 0
		for jobs := 0; !r.Exhausted(); jobs++ {
			got = append(got, r.job()...)
			if r.bytes > 3*bufferBytes || jobs > 100*events {
				t.Fatalf("seed %d: %d bytes are queued after %d jobs", seed, r.bytes, jobs)
			}
			if restarts && random.IntN(200) == 0 {
				r.restart()
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v", seed, got)
		}
		if !restarts && r.log.reads > int64(events*(senders+1)) {
			t.Errorf("seed %d: %d records of %d senders took %d reads", seed, events, senders, r.log.reads)
		}
	}
}

func TestRecordFormats(t *testing.T) {
	const sender, seven = "\x00\x00\x00\x03", "\x00\x00\x00\x00\x00\x00\x00\x07"
	h := newHeader(kindEvent, 3)
	h.watermark = 7
	got, stored, err := parse([]byte("\x01e" + sender + seven + "event"))
	if got != h || string(stored) != "event" || err != nil {
		t.Errorf("format 1 was read as %+v, %q, %v", got, stored, err)
	}
	h.readAt = 7
	const want = "\x02e" + sender + seven + seven
	if got := h.appendTo(nil); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, _, err := parse([]byte("\x03" + want[1:])); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(append(newHeader(kindEvent, 3).appendTo(nil), "event"...))
	f.Add(newHeader(kindIdle, 0).appendTo(nil))
	f.Add([]byte("\x01c\x00\x00\x00\x00timetime"))
	f.Fuzz(func(t *testing.T, value []byte) {
		h, stored, err := parse(value)
		if err == nil && value[0] == formatVersion && !bytes.HasPrefix(value, append(h.appendTo(nil), stored...)) {
			t.Errorf("%q was read as %+v and %q", value, h, stored)
		}
	})
}
