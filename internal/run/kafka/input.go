package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

const (
	// trickleRecords is the size of a fetch below which the next is put off a
	// little, so that a trickle of events does not cost a request each.
	trickleRecords = 256
	longestPace    = 10 * time.Millisecond
)

// input is one partition that a task reads.
type input struct {
	inputTopic
	id   taskID
	log  *slog.Logger
	pace time.Duration
	// probesEnd says that it matters whether silence is the end or a slow fetch.
	probesEnd   bool
	probePeriod time.Duration
	// transient says that the partition may be absent.
	transient bool

	source source.Source
	reader source.Waiter
	status task.Status
	next   int64     // the first offset that has not been read
	moved  time.Time // when the reader's end last moved, or was found not to have
	taken  int       // records read since then
	// probed is a wall time by which every record read so far had been written.
	probed event.Time
	// looked is the wall time before the last probe. It becomes caughtUp once all that
	// the probe showed has been read.
	looked, caughtUp event.Time
}

// inputsOf returns a task's partitions, and how many tasks the stage before it has.
func (r *Runner) inputsOf(ctx context.Context, id taskID) (inputs []*input, senders int32, err error) {
	topics, err := r.refreshTopics(ctx)
	if err != nil {
		return nil, 0, err
	}
	if s := id.stage; s.Index > 0 {
		senders = s.Previous.Tasks
		if s.Index == 1 {
			senders = max(senders, topics.width())
		}
		topic := inputTopic{Input: Input{Partition: s.Partition(), Source: config.Source{Topic: s.Topic}}, key: s.Topic}
		return []*input{{inputTopic: topic}}, senders, nil
	}
	for _, t := range topics {
		if t.has(id.number) {
			inputs = append(inputs, &input{inputTopic: t, transient: t.Topics.IsPattern() && !r.UntilEnd})
		}
	}
	if inputs == nil && r.plan.ByChangelog { // the task idles on a partition that is absent
		inputs = []*input{{inputTopic: r.firstTopics[0], transient: true}}
	}
	if inputs == nil { // the broker that answered has yet to hear of the partition
		return nil, 0, fmt.Errorf("no input has a partition %d: %w", id.number, journal.ErrRejoin)
	}
	return inputs, 0, nil
}

func (in *input) open(ctx context.Context, cluster *connect.Cluster) error {
	partition := connect.Partition{Cluster: cluster, Source: in.Source, Number: in.id.number, Codec: in.Codec}
	partition.Source.Start = "" // the plan has turned that into positions
	in.source = partition
	if in.transient {
		in.source = connect.Transient{Partition: partition}
	}
	return in.openAt(ctx, in.Position)
}

func (in *input) openAt(ctx context.Context, position source.Position) error {
	err := wait.Retry(ctx, in.log, "topic "+in.Source.Topic, func() error {
		reader, err := in.source.Open(ctx, position)
		if err == nil {
			in.reader = reader.(source.Waiter)
		}
		return err
	})
	in.next = position.Offset
	in.moved = time.Now()
	in.probed = event.TimeOf(in.moved)
	return in.explain(err)
}

// Seek implements exchange.Log.
func (in *input) Seek(ctx context.Context, to source.Position) error {
	if err := in.close(); err != nil {
		return err
	}
	return in.openAt(ctx, to)
}

func (in *input) close() error {
	reader := in.reader
	in.reader = nil
	if reader == nil {
		return nil
	}
	return reader.Close()
}

func (in *input) explain(err error) error {
	if !in.Relayed && errors.Is(err, source.ErrReplaced) {
		return fmt.Errorf("%w (--reset %s reads this input from its start, and --replay-from from a time)", err, in.Intake.Name)
	}
	return err
}

// goal returns the offset at which to stop, if there is one.
func (in *input) goal() (offset int64, bounded bool) {
	if all := in.id.stage.goals.Load(); all != nil {
		return all.of(in.Source.Topic, in.id.number), true
	}
	return 0, false
}

// Ended implements exchange.Log.
func (in *input) Ended() bool {
	goal, bounded := in.goal()
	return bounded && in.next >= goal
}

// expired is a context that has ended, with which a Waiter does not wait.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Read fills chunk if there is anything to read just now. Only a probe makes the
// status CaughtUp, and it blocks while a probe has shown a backlog.
func (in *input) Read(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	if in.Ended() {
		in.status = task.CaughtUp
		in.caughtUp = realtime.Now()
		return false, nil
	}
	err = in.reader.Read(ctx, chunk)
	if errors.Is(err, io.EOF) {
		in.caughtUp = max(in.caughtUp, in.looked)
		var moved bool
		moved, err = in.moveEnd(ctx)
		if !moved {
			return false, in.explain(err)
		}
		err = in.reader.Read(ctx, chunk)
		if errors.Is(err, io.EOF) {
			in.status = task.CaughtUp
			in.caughtUp = max(in.caughtUp, in.looked)
			return false, nil
		}
	}
	if err != nil {
		return false, in.explain(err)
	}
	in.stopAtGoal(chunk)
	in.status = task.Reading
	in.next = chunk.Records[len(chunk.Records)-1].End
	in.taken += len(chunk.Records)
	return true, nil
}

// moveEnd reports whether it has moved the reader's end, or probed it.
func (in *input) moveEnd(ctx context.Context) (moved bool, err error) {
	if in.rest() > 0 {
		return false, nil
	}
	now := realtime.Now()
	due := now >= in.looked.Add(in.probePeriod) || now < in.looked
	if in.probesEnd && due {
		err = wait.Retry(ctx, in.log, "topic "+in.Source.Topic, func() error { return in.reader.Probe(ctx) })
		if err == nil {
			in.looked = now
		}
	} else {
		err = in.reader.Wait(expired)
		if errors.Is(err, context.Canceled) {
			return false, nil
		}
	}
	in.noteMove()
	return err == nil, err
}

func (in *input) noteMove() {
	in.moved = time.Now()
	in.taken = 0
	in.probed = event.TimeOf(in.moved)
}

// rest returns how much longer to let a trickle gather.
func (in *input) rest() time.Duration {
	if in.taken == 0 || in.taken >= trickleRecords {
		return 0
	}
	return in.pace - time.Since(in.moved)
}

// await returns when there may be something to read, or ctx has ended. A fault
// is left for read to meet.
func (in *input) await(ctx context.Context) {
	if in.Ended() {
		<-ctx.Done()
	} else if rest := in.rest(); (rest <= 0 || wait.For(ctx, rest)) && in.reader.Wait(ctx) == nil {
		in.noteMove()
	}
}

func (in *input) stopAtGoal(chunk *source.Chunk) {
	goal, bounded := in.goal()
	if !bounded || in.next >= goal || chunk.Records[len(chunk.Records)-1].End <= goal {
		return
	}
	chunk.Records = slices.DeleteFunc(chunk.Records, func(r source.Record) bool { return r.Line >= goal })
	if len(chunk.Records) == 0 {
		chunk.Records = append(chunk.Records, source.Record{Tombstone: true, Line: goal - 1})
	}
	chunk.Records[len(chunk.Records)-1].End = goal
}
