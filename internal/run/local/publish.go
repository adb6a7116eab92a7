package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/garnish/internal/base/wait"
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
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	forget := context.AfterFunc(stop, func() { time.AfterFunc(lastCommitGrace, cancel) })
	return ctx, func() { forget(); cancel() }
}

// gaveUp reports a commit that failed because the outputs' time after a stop ran out.
func (r *Runner) gaveUp(err error) bool {
	return r.writing.Err() != nil && errors.Is(err, context.Canceled) || errors.Is(err, wait.ErrGaveUp)
}

// explainGivingUp says what has become of the events. Its error is never taken for a stop.
func (r *Runner) explainGivingUp(err error) error {
	if !errors.Is(err, wait.ErrGaveUp) {
		err = fmt.Errorf("the brokers: %w", wait.ErrGaveUp) // a sink would have said so itself
	}
	switch {
	case r.drains:
		return fmt.Errorf("%w; the events that it has not committed may be lost, as they came from an input that cannot be read again", err)
	case r.Durable:
		return fmt.Errorf("%w; nothing is lost, and the next run goes on from the last commit", err)
	}
	return fmt.Errorf("%w; the output is incomplete", err)
}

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
		return ctx.Err()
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
