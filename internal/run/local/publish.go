package local

import (
	"context"
	"errors"
	"time"

	"example.com/garnish/internal/task"
)

// lastCommitGrace is how long a run that has been stopped waits for its outputs.
const lastCommitGrace = 10 * time.Second

// Publisher writes the outputs that are topics. Its methods are called one at a time.
type Publisher interface {
	// Publish takes what an output's encoder made. It keeps none of it.
	Publish(ctx context.Context, topic string, events task.Output) error
	// Commit returns once the topics have all that was published. In a durable
	// run it also commits the store, and the two take effect together.
	Commit(ctx context.Context) error
}

// outlive returns a context that ends a while after stop does.
func outlive(stop context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() { time.AfterFunc(lastCommitGrace, func() { cancel(errGaveUp) }) })
	return ctx, func() { forget(); cancel(nil) }
}

var errGaveUp = errors.New("the brokers did not answer in time for a last commit")

// publish commits through the Publisher, if there is one.
func (r *Runner) publish(ctx context.Context) error {
	if r.Publisher == nil {
		return nil
	}
	err := r.publishHeld(ctx)
	if err == nil {
		err = r.Publisher.Commit(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *Runner) publishHeld(ctx context.Context) error {
	for _, o := range r.outputs {
		if o.held.Events == 0 {
			continue
		}
		if err := r.Publisher.Publish(ctx, o.Topic, o.held); err != nil {
			return err
		}
		o.held = task.Output{}
	}
	return nil
}
