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
	for ; l.next < int64(len(l.values)) && len(chunk.Records) < 2; l.next++ {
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

var scratch = event.NewBatch(new(event.Layout))

func storedAt(at event.Time) []byte {
	scratch.Reset()
	e := scratch.Add()
	_ = e.Load([]byte("{}"))
	e.Time = at
	return e.AppendStored(nil)
}

func (l *memoryLog) event(sender int32, at, readAt event.Time) { l.bundle(sender, readAt, at) }

func (l *memoryLog) bundle(sender int32, readAt event.Time, times ...event.Time) {
	value := header{kind: kindBundle, sender: sender, readAt: readAt}.appendTo(nil)
	for _, at := range times {
		item := append(beginItem(nil, at), storedAt(at)...)
		endItem(item)
		value = append(value, item...)
	}
	l.values = append(l.values, value)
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
		for sent := 0; sent < events; {
			sender := random.IntN(senders)
			burst := min(len(shares[sender]), random.IntN(1000))
			for times := range slices.Chunk(shares[sender][:burst], 1+random.IntN(12)) {
				r.log.bundle(int32(sender), 1, times...)
			}
			sent += burst
			shares[sender] = shares[sender][burst:]
		}
		r.log.ends = true
		restarts := seed%2 == 0
		for jobs := 0; !r.Exhausted(); jobs++ {
			got = append(got, r.job()...)
			if r.bytes > 3*bufferBytes || jobs > 100*events {
				t.Fatalf("seed %d: %d bytes are queued after %d jobs", seed, r.bytes, jobs)
			}
			if restarts && random.IntN(20) == 0 {
				r.restart()
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v", seed, got)
		}
		if !restarts && r.log.reads > int64(len(r.log.values)*(senders+1)) {
			t.Errorf("seed %d: %d records of %d senders took %d reads", seed, len(r.log.values), senders, r.log.reads)
		}
	}
}

func TestRecordsOfTheEarlierFormatAreMergedWithBundles(t *testing.T) {
	r := newRig(t, 2, 1<<20)
	r.log.values = append(r.log.values,
		append(appendTimes([]byte("\x02e\x00\x00\x00\x01"), 20, 1000), storedAt(20)...),
		append(appendTimes([]byte("\x02e\x00\x00\x00\x01"), 25, 1000), storedAt(25)...),
		appendTimes([]byte("\x02w\x00\x00\x00\x01"), 25, 1000, 25, 25, 900, 20))
	r.log.bundle(0, 1000, 10, 30, 50)
	r.expect(10, 20, 25)
	r.restart()
	r.log.bundle(1, 1000, 40, 60)
	r.expect(30, 40, 50)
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
	got, stored, err = parse([]byte("\x02e" + sender + seven + seven + "event"))
	if got != h || string(stored) != "event" || err != nil {
		t.Errorf("format 2 was read as %+v, %q, %v", got, stored, err)
	}
	var log memoryLog
	log.bundle(3, 7, 7)
	want := "\x03b" + sender + seven + "\x00\x00\x00" + string(rune(len(storedAt(7)))) + seven + string(storedAt(7))
	if got := log.values[0]; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, _, err := parse([]byte(want[:len(want)-1])); err == nil {
		t.Error("a bundle that was cut short was read")
	}
	if _, _, err := parse([]byte("\x04" + want[1:])); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(append(newHeader(kindBundle, 3).appendTo(nil), "\x00\x00\x00\x05timetimeevent"...))
	f.Add(newHeader(kindIdle, 0).appendTo(nil))
	f.Add([]byte("\x01c\x00\x00\x00\x00timetime"))
	f.Fuzz(func(t *testing.T, value []byte) {
		h, stored, err := parse(value)
		if err == nil && value[0] == formatVersion && !bytes.HasPrefix(value, append(h.appendTo(nil), stored...)) {
			t.Errorf("%q was read as %+v and %q", value, h, stored)
		}
	})
}
