package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// Input is a source of events. Each, other than a topic, is one partition of the task.
type Input struct {
	task.Partition
	Source source.Source
	Topics *Topics // in place of Source
	// Identity says what is read, so that an input is known again under a new name.
	Identity string
	// Remote sources can fail in mid-read, and are then opened again.
	Remote bool
	// Bounded stops a log where it ended when it was opened.
	Bounded bool
	// Unrepeatable sources have no position to resume from.
	Unrepeatable bool
	// Retry is for outages of Source.
	Retry wait.Policy
}

// key is what a checkpoint has the input under, or its own partition of a source
// that has several.
func (in Input) key() string {
	if in.Topics != nil {
		return in.Intake.Name
	}
	return cmp.Or(in.Name, in.Intake.Name)
}

// input is an Input being read. Its Position is where to open it again.
type input struct {
	Input
	log      *slog.Logger
	reader   source.Reader
	sized    atomic.Pointer[source.Sized]
	status   task.Status
	reported task.Status     // to the task
	parents  []*input        // the partitions that must end before it is read
	probed   event.Time      // a wall time after the last probe of a log
	looked   event.Time      // a wall time before it
	caughtUp event.Time      // looked, once all that the probe showed has been read
	peeked   []*source.Chunk // read ahead, and still to be delivered
	peekErr  error           // what reading ahead ended in
	drains   bool            // as the runner does

	acknowledger atomic.Pointer[source.Acknowledger]
	committed    source.Position // where the task stood when it was last asked
	topicKey     string          // of its savedTopic
	partition    int32           // of that topic
}

func (in *input) open(ctx context.Context) error {
	err := in.Retry.Do(ctx, in.log, "input "+in.Intake.Name, func() error { return in.connect(ctx) })
	if err != nil && ctx.Err() == nil && in.Position != (source.Position{}) {
		return fmt.Errorf("%w (--reset %s reads this input from its start)", err, in.Intake.Name)
	}
	return err
}

// anchored is a reader whose beginning is more than the zero position.
type anchored interface {
	// Beginning names the files that are there now, so that they are found again
	// if they are rotated away before any of their records has been committed.
	Beginning() source.Position
}

func (in *input) connect(ctx context.Context) error {
	reader, err := in.Source.Open(ctx, in.Position)
	if err != nil {
		return err
	}
	in.reader = reader
	if sized, ok := reader.(source.Sized); ok {
		in.sized.Store(&sized)
	}
	if acknowledger, ok := reader.(source.Acknowledger); ok {
		in.acknowledger.Store(&acknowledger)
	}
	return nil
}

// exhausted reports that this run will read no more of the input.
func (in *input) exhausted() bool {
	return in.status == task.Ended || in.status == task.CaughtUp && in.Bounded
}

// read fills chunk if there is anything to read just now, and updates the status.
func (in *input) read(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	if in.awaitsParents() {
		return false, nil
	}
	if len(in.peeked) == 0 && in.peekErr != nil {
		return false, in.peekErr
	}
	if len(in.peeked) == 0 {
		return in.readSource(ctx, chunk)
	}
	*chunk, in.peeked[0], in.peeked = *in.peeked[0], nil, in.peeked[1:]
	in.status = task.Reading
	return true, nil
}

func (in *input) readNext(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	if in.Topics != nil {
		return in.readPartition(ctx, chunk)
	}
	for probed := false; ; probed = true {
		err = in.readChunk(ctx, chunk)
		if !errors.Is(err, io.EOF) {
			in.status = task.Reading
			if in.Unrepeatable {
				in.probed = realtime.Now() // a pipe's end moves without a probe
			}
			return err == nil, err
		}
		log, grows := in.reader.(source.Log)
		switch {
		case !grows || errors.Is(err, source.ErrEnded):
			in.status = task.Ended
			return false, nil
		case probed || in.Bounded:
			in.status = task.CaughtUp
			in.caughtUp = in.looked
			return false, nil
		}
		in.caughtUp = in.looked
		in.looked = realtime.Now()
		err = log.Probe(ctx)
		if errors.Is(err, source.ErrEnded) {
			in.status = task.Ended
			return false, nil
		} else if err != nil {
			return false, err
		}
		in.probed = realtime.Now()
	}
}

func (in *input) readChunk(ctx context.Context, chunk *source.Chunk) error {
	if in.status == task.Ended {
		return io.EOF
	}
	if !in.Remote {
		return in.reader.Read(ctx, chunk)
	}
	return in.Retry.Do(ctx, in.log, "input "+in.Intake.Name, func() error {
		if in.reader == nil {
			if err := in.connect(ctx); err != nil {
				return err
			}
		}
		err := in.reader.Read(ctx, chunk)
		if _, outage := errors.AsType[*connector.OutageError](err); outage {
			_ = in.close() // the outage is the news
			return err
		}
		chunk.Decode()
		if len(chunk.Records) > 0 {
			in.Position = chunk.After(len(chunk.Records) - 1)
		}
		return err
	})
}

func (in *input) close() error {
	in.acknowledger.Store(nil)
	reader := in.reader
	in.reader = nil
	if reader == nil {
		return nil
	}
	return reader.Close()
}
