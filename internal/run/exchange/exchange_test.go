package exchange

import (
	"bytes"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

func TestSilenceIsNotIdleness(t *testing.T) {
	var all Senders
	all.Expect(2)
	for _, c := range []struct {
		header header
		want   event.Time
		idle   bool
	}{
		{header{kindWatermark, 0, 50}, event.NoTime, false},
		{header{kindEvent, 1, 10}, 10, false},
		{header{kindIdle, 1, 10}, 50, false},
		{header{kindIdle, 0, 40}, 50, true},
		{header{kindEvent, 1, event.NoTime}, 10, false},
	} {
		all.apply(c.header)
		if got, idle := all.watermark(); got != c.want || idle != c.idle {
			t.Fatalf("after %+v: got %d, idle %t", c.header, got, idle)
		}
	}
}

// jobOf returns a job of marks, at offsets from 0.
func jobOf(headers ...header) *task.Job {
	job := &task.Job{Status: make([]task.Status, 1), Runs: make([]task.Run, 1)}
	for i, h := range headers {
		job.Chunk.Records = append(job.Chunk.Records, source.Record{Raw: h.appendTo(nil), Message: new(event.Message), Line: int64(i)})
	}
	return job
}

func TestReceiverIsCaughtUpAsFarAsItsBusySendersAre(t *testing.T) {
	var all Senders
	all.Expect(3)
	marks := jobOf(header{kindWatermark, 0, 5}, header{kindCaughtUp, 0, 900}, header{kindCaughtUp, 1, 800}, header{kindEvent, 1, 6}, header{kindIdle, 2, 0})
	next := jobOf()
	for _, job := range []*task.Job{marks, next} {
		if _, err := all.Receive(job, nil); err != nil {
			t.Fatal(err)
		}
	}
	if watermark, _ := all.watermark(); watermark != 5 || next.CaughtUp != 800 {
		t.Errorf("the watermark is %d and the senders were caught up at %d, want 5 and 800", watermark, next.CaughtUp)
	}
}

func TestCommittedSendersStopAtThePosition(t *testing.T) {
	var ahead, committed Senders
	updates, err := ahead.Receive(jobOf(header{kindWatermark, 0, 5}, header{kindWatermark, 0, 7}, header{kindWatermark, 0, 9}), nil)
	if err != nil {
		t.Fatal(err)
	}
	rest := committed.ApplyBefore(2, updates)
	if watermark, _ := committed.watermark(); watermark != 7 || len(rest) != 1 {
		t.Errorf("the watermark is %d with %d updates left, want 7 and 1", watermark, len(rest))
	}
}

func TestRecordFormat(t *testing.T) {
	const want = "\x01w\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x07"
	if got := (header{kindWatermark, 3, 7}).appendTo(nil); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, _, err := parse([]byte("\x02" + want[1:])); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(append(header{kindEvent, 3, 7}.appendTo(nil), "event"...))
	f.Add(header{kind: kindIdle}.appendTo(nil))
	f.Fuzz(func(t *testing.T, value []byte) {
		if h, stored, err := parse(value); err == nil && !bytes.HasPrefix(value, append(h.appendTo(nil), stored...)) {
			t.Errorf("%q was read as %+v and %q", value, h, stored)
		}
	})
}
