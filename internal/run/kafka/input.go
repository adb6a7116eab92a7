package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	connect "example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// input is the partitions of one topic that a task reads.
type input struct {
	inputTopic
	id      taskID
	numbers []int32
	// transient says that the partitions may be absent.
	transient bool

	log     *slog.Logger
	cluster *connect.Cluster
	reader  connect.PartitionsReader
	// looked is the wall time before the last probe.
	looked event.Time
}

// partition is one of an input's.
type partition struct {
	input  *input
	index  int   // in its numbers
	next   int64 // the first offset that has not been read
	status task.Status
	// caughtUp is the input's looked, once all that the probe showed has been read.
	caughtUp event.Time
	taken    int // records read since the reader last rested
}

// inputsOf returns what a task reads, and how many tasks the stage before it has.
func (r *Runner) inputsOf(ctx context.Context, id taskID) (inputs []*input, senders int32, err error) {
	topics, err := r.refreshTopics(ctx)
	if err != nil {
		return nil, 0, err
	}
	own := []int32{id.number}
	if s := id.stage; s.Index > 0 {
		senders = s.Previous.Tasks
		if s.Index == 1 {
			senders = max(senders, r.plan.TaskLimit.tasksFor(topics.width()))
		}
		topic := inputTopic{Input: Input{Partition: s.Partition(), Source: config.Source{Topic: s.Topic}}, key: s.Topic}
		return []*input{{inputTopic: topic, id: id, numbers: own}}, senders, nil
	}
	for _, t := range topics {
		if t.width() < r.assignedWidth(t.Source.Topic) { // the broker that answered is behind
			return nil, 0, fmt.Errorf("topic %s has yet to show its new partitions: %w", t.Source.Topic, journal.ErrRejoin)
		}
		if numbers := r.plan.TaskLimit.partitionsOf(id.number, t.width()); numbers != nil {
			inputs = append(inputs, &input{inputTopic: t, id: id, numbers: numbers, transient: t.Topics.IsPattern() && !r.UntilEnd})
		}
	}
	if inputs == nil { // the task idles on a partition that is absent
		inputs = []*input{{inputTopic: r.firstTopics[0], id: id, numbers: own, transient: true}}
	}
	return inputs, 0, nil
}

// watermarkName returns the name that a task keeps the watermark of its first partition under.
func (t inputTopic) watermarkName() string { return cmp.Or(t.Name, t.Intake.Name) }

// partitionName returns the name of the watermark of one of a task's partitions of a topic.
func partitionName(name string, index int, number int32) string {
	if index == 0 {
		return name
	}
	return event.PartitionOrigin(name, number)
}

func (in *input) open(ctx context.Context, from []source.Position) error {
	partitions := connect.Partitions{Cluster: in.cluster, Source: in.Source, Numbers: in.numbers, Codec: in.Codec}
	partitions.Source.Start = "" // the plan has turned that into positions
	open := partitions.Open
	if in.transient {
		open = partitions.OpenTransient
	}
	return in.retry(ctx, func() (err error) {
		in.reader, err = open(ctx, from)
		return err
	})
}

func (in *input) probe(ctx context.Context) error {
	now := realtime.Now()
	err := in.retry(ctx, func() error { return in.reader.Probe(ctx) })
	if err == nil {
		in.looked = now
	}
	return err
}

func (in *input) retry(ctx context.Context, try func() error) error {
	return in.explain(wait.Retry(ctx, in.log, "topic "+in.Source.Topic, try))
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

func (p *partition) number() int32 { return p.input.numbers[p.index] }

// goal returns the offset at which to stop, if there is one.
func (p *partition) goal() (offset int64, bounded bool) {
	if all := p.input.id.stage.goals.Load(); all != nil {
		return all.of(p.input.Source.Topic, p.number()), true
	}
	return 0, false
}

// Ended implements exchange.Log.
func (p *partition) Ended() bool {
	goal, bounded := p.goal()
	return bounded && p.next >= goal
}

// Seek implements exchange.Log. The partition must be its input's only one.
func (p *partition) Seek(ctx context.Context, to source.Position) error {
	if err := p.input.close(); err != nil {
		return err
	}
	p.next = to.Offset
	return p.input.open(ctx, []source.Position{to})
}

// Read fills chunk unless the partition is at its end. It blocks while there is known to be more.
func (p *partition) Read(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	if p.Ended() {
		p.status = task.CaughtUp
		p.caughtUp = realtime.Now()
		return false, nil
	}
	err = p.input.reader.Read(ctx, p.index, chunk)
	if errors.Is(err, io.EOF) {
		p.status = task.CaughtUp
		p.caughtUp = max(p.caughtUp, p.input.looked)
		return false, nil
	}
	if err != nil {
		return false, p.input.explain(err)
	}
	p.stopAtGoal(chunk)
	p.status = task.Reading
	p.next = chunk.Records[len(chunk.Records)-1].End
	p.taken += len(chunk.Records)
	return true, nil
}

func (p *partition) stopAtGoal(chunk *source.Chunk) {
	goal, bounded := p.goal()
	if !bounded || p.next >= goal || chunk.Records[len(chunk.Records)-1].End <= goal {
		return
	}
	chunk.Records = slices.DeleteFunc(chunk.Records, func(r source.Record) bool { return r.Line >= goal })
	if len(chunk.Records) == 0 {
		chunk.Records = append(chunk.Records, source.Record{Tombstone: true, Line: goal - 1})
	}
	chunk.Records[len(chunk.Records)-1].End = goal
}
