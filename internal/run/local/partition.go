package local

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// probePeriod is how often a partition that has nothing to deliver is asked where it ends.
const probePeriod = 500 * time.Millisecond

// expired is a context that has ended, with which a Waiter does not wait.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// readPartition is readSource for a partition. Only a probe can show that one
// has caught up: until then its silence may be a slow fetch.
func (in *input) readPartition(ctx context.Context, chunk *source.Chunk) (got bool, err error) {
	log := in.reader.(source.Waiter)
	read := func() error { return log.Read(ctx, chunk) }
	err = in.persist(ctx, read)
	if errors.Is(err, io.EOF) && !in.Bounded {
		in.caughtUp = in.looked
		now := realtime.Now()
		if now >= in.looked.Add(probePeriod) || now < in.looked {
			if err := in.persist(ctx, func() error { return log.Probe(ctx) }); err != nil {
				return false, err
			}
			in.looked = now
		} else if log.Wait(expired) != nil {
			return false, nil
		}
		moved := realtime.Now()
		err = in.persist(ctx, read)
		if err == nil {
			in.probed = moved
		}
	}
	if errors.Is(err, io.EOF) {
		in.status = task.CaughtUp
		in.caughtUp = in.looked
		return false, nil
	}
	in.status = task.Reading
	return err == nil, err
}

func (in *input) persist(ctx context.Context, try func() error) error {
	err := try()
	if _, outage := errors.AsType[*connector.OutageError](err); outage {
		return wait.Retry(ctx, in.log, "input "+in.Intake.Name, try)
	}
	return err
}
