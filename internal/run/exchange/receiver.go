package exchange

import (
	"context"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

// maxReads bounds the chunks that one Fill reads with nothing to show for them.
const maxReads = 16

// ReceiverConfig is what a receiver is made of.
type ReceiverConfig struct {
	Log Log
	// From and Senders are those of the task's last commit.
	From    source.Position
	Senders Senders
	// Ordered says to merge the senders by event time. They must then be sending marks.
	Ordered bool
	// IdleLease is the longest that an idle sender may take to say so again.
	IdleLease time.Duration
	// Beyond BufferBytes, the records of senders that are ahead are read again later.
	BufferBytes int
	ChunkBytes  int
}

// Receiver fills the jobs of a task in a stage after the first.
//
// Each sender's records keep their order, and among senders the earliest event goes
// first. An event waits for every sender that has none queued, until that has been
// caught up since the event was read, or is past its time. So it waits for one that has
// a backlog or no owner, and otherwise for the next mark. Nothing that a sender does
// depends on a receiver, so this cannot deadlock.
//
// What waits is not state: the task's position stays before it, and Senders says
// which of the records after that position have been passed on.
type Receiver struct {
	cursor
	senders Senders
	lease   time.Duration

	position int64      // after the last job
	readAt   event.Time // the greatest that has been passed on
	updates  []Update   // of the last job, by record
}

// NewReceiver returns a receiver whose log is at cfg.From.
func NewReceiver(cfg ReceiverConfig) *Receiver {
	r := &Receiver{cursor: newCursor(cfg), senders: slices.Clone(cfg.Senders), lease: cfg.IdleLease}
	r.position = cfg.From.Offset
	r.readAt = event.NoTime
	for _, sender := range r.senders {
		r.readAt = max(r.readAt, sender.ReadAt)
	}
	return r
}

// Senders returns a copy of how the senders stand after the last job.
func (r *Receiver) Senders() Senders { return slices.Clone(r.senders) }

// Receipt is what a job's records say of their senders.
type Receipt struct {
	// Updates are by record, from the second on.
	Updates []Update
	// These hold once all the records are through; see header.
	ReadAt, Frontier event.Time
}

// Note fills in the receipt of the last job.
func (r *Receiver) Note(receipt *Receipt) {
	receipt.Updates, r.updates = r.updates, receipt.Updates[:0]
	receipt.ReadAt = r.readAt
	receipt.Frontier = event.MaxTime
	for i, sender := range r.senders {
		if q := &r.queues[i]; !q.empty() {
			receipt.Frontier = min(receipt.Frontier, q.head().time)
		} else {
			receipt.Frontier = min(receipt.Frontier, sender.Frontier)
		}
	}
}

// Exhausted reports that the log has ended, and that all of it has been passed on.
func (r *Receiver) Exhausted() bool {
	r.noteEnd()
	return r.end != noEnd && r.resumeOffset() >= r.end && r.position >= r.end
}

// Fill gives an empty job the records whose turn has come, and its status.
//
// A record's watermark takes effect before its event, and so after the record
// before it. The first therefore has a blank one put before it.
func (r *Receiver) Fill(ctx context.Context, job *task.Job) error {
	chunk := &job.Chunk
	chunk.Records = append(chunk.Records, source.Record{End: r.position})
	r.noteEnd()
	blocker := r.release(job)
	for reads := 0; len(chunk.Records) == 1 && reads < maxReads; reads++ {
		got, err := r.readFor(ctx, blocker)
		if err != nil {
			return err
		}
		r.senders.Expect(int32(len(r.queues)))
		blocker = r.release(job)
		if !got {
			break
		}
	}
	r.finish(job)
	return nil
}

// release returns the sender that the next record waits for, or nobody.
func (r *Receiver) release(job *task.Job) (blocker int) {
	chunk := &job.Chunk
	for size := 0; size < chunk.Size || size == 0; {
		next, blocker := r.next()
		if next == nobody {
			return blocker
		}
		e := r.queues[next].head()
		size += e.size()
		r.senders.Apply(e.Update)
		r.readAt = max(r.readAt, e.readAt)
		r.updates = append(r.updates, e.Update)
		job.Start = min(job.Start, e.start)
		job.Watermarks = append(job.Watermarks, r.senders.summarize(r.readAt, r.lease).watermark)
		chunk.Records = append(chunk.Records, source.Record{Raw: e.stored, Line: e.offset, End: r.position})
		r.pop(next)
	}
	return nobody
}

// next returns the sender whose turn it is, or else the one that it waits for.
func (r *Receiver) next() (next, blocker int) {
	var head *entry
	next = nobody
	for i := range r.queues {
		if q := &r.queues[i]; !q.empty() && (head == nil || q.head().before(head)) {
			head = q.head()
			next = i
		}
	}
	if head == nil || head.time == event.NoTime {
		return next, nobody
	}
	for i := range r.queues {
		if i != next && r.mayPrecede(i, head) {
			return nobody, i
		}
	}
	return next, nobody
}

// mayPrecede reports whether a sender may have an event before e that is not queued.
func (r *Receiver) mayPrecede(sender int, e *entry) bool {
	q, state := &r.queues[sender], &r.senders[sender]
	switch {
	case r.unread(sender) >= r.end:
		return false
	case q.empty():
		return state.CaughtUp < e.readAt && state.Frontier <= e.time
	case q.undecided():
		return max(state.CaughtUp, q.mark.caughtUp) < e.readAt
	}
	return false
}

func (r *Receiver) finish(job *task.Job) {
	all := r.senders.summarize(r.readAt, r.lease)
	job.Progress = all.progress
	job.CaughtUp[0] = all.caughtUp
	job.Status[0] = task.Reading
	if all.idle && r.bytes == 0 {
		job.Status[0] = task.CaughtUp
	}
	chunk := &job.Chunk
	resume := r.resumeOffset()
	if len(chunk.Records) == 1 && resume == r.position {
		chunk.Records = chunk.Records[:0]
		return
	}
	chunk.Start = r.positionAt(r.position)
	chunk.Records[len(chunk.Records)-1].End = resume
	job.Runs = append(job.Runs, task.Run{Start: chunk.Start})
	job.Watermarks = append(job.Watermarks, all.watermark)
	r.position = resume
}
