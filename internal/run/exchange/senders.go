package exchange

import (
	"time"

	"example.com/garnish/internal/data/event"
)

// Senders is how each task of the stage before stands, as far as one receiver has
// passed on its records. One that has said nothing holds everything back: silence
// is never idleness. It is stored as JSON.
type Senders []senderState

// senderState has the fields of the sender's last headers.
type senderState struct {
	Watermark event.Time `json:"watermark"`
	Idle      bool       `json:"idle,omitempty"`
	CaughtUp  event.Time `json:"caught_up,omitempty"`
	ReadAt    event.Time `json:"read_at,omitempty"`
	Progress  event.Time `json:"progress,omitempty"`
	Frontier  event.Time `json:"frontier,omitempty"`
	// Next is the offset after its last whole record. That may be beyond the task's position.
	Next int64 `json:"next,omitempty"`
	// Taken is how many events of its next bundle have been passed on.
	Taken int32 `json:"taken,omitempty"`
}

// Update is an event or a mark of a job, as it bears on its sender.
type Update struct {
	header
	offset int64
	// taken counts the events of its bundle up to this one, and is 0 if none follows.
	taken int32
}

// Expect makes sure that there are at least so many senders.
func (s *Senders) Expect(count int32) {
	const none = event.NoTime
	for len(*s) < int(count) {
		*s = append(*s, senderState{Watermark: none, CaughtUp: none, ReadAt: none, Progress: none, Frontier: none})
	}
}

// Apply is how the copy that is committed follows the one that reads ahead of the task.
func (s *Senders) Apply(updates ...Update) {
	for i := range updates {
		u := &updates[i]
		s.Expect(u.sender + 1)
		sender := &(*s)[u.sender]
		sender.Taken = u.taken
		if u.taken == 0 {
			sender.Next = u.offset + 1
		}
		sender.Idle = u.kind == kindIdle
		sender.Watermark = max(sender.Watermark, u.watermark)
		sender.CaughtUp = max(sender.CaughtUp, u.caughtUp)
		sender.ReadAt = max(sender.ReadAt, u.readAt)
		sender.Progress = max(sender.Progress, u.progress)
		if u.frontier != event.NoTime {
			sender.Frontier = u.frontier
		}
	}
}

// summary is all senders taken together.
type summary struct {
	// These are the least of the senders that are not idle or, if all are, the greatest.
	watermark, progress event.Time
	idle                bool
	caughtUp            event.Time // the least
}

// summarize takes a sender's word that it is idle for as long as a lease. One that
// has not renewed it, while others have been heard from, may be changing hands.
func (s Senders) summarize(readAt event.Time, lease time.Duration) summary {
	busy := summary{watermark: event.MaxTime, progress: event.MaxTime}
	all := summary{watermark: event.NoTime, progress: event.NoTime, idle: true, caughtUp: event.MaxTime}
	for i := range s {
		sender := &s[i]
		all.watermark = max(all.watermark, sender.Watermark)
		all.progress = max(all.progress, sender.Progress)
		all.caughtUp = min(all.caughtUp, sender.CaughtUp)
		if !sender.Idle || sender.CaughtUp.Add(lease) < readAt {
			busy.watermark = min(busy.watermark, sender.Watermark)
			busy.progress = min(busy.progress, sender.Progress)
			all.idle = false
		}
	}
	if all.idle {
		return all
	}
	busy.caughtUp = all.caughtUp
	return busy
}
