package local

import (
	"context"
	"errors"
	"time"

	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/task"
)

const (
	mostHeldBytes = 1 << 20
	// lastCommitGrace is how long a run that has been stopped waits for the brokers.
	lastCommitGrace = 10 * time.Second
)

// Publisher writes the outputs that are topics. Its methods are called one at a time.
type Publisher interface {
	// Publish takes what an output's encoder made. It keeps none of it.
	Publish(ctx context.Context, topic string, owed task.Output) error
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

func (r *Runner) publish() error {
	for _, o := range r.outputs {
		if o.held.Events > 0 && r.broken == nil {
			o.held, r.broken = task.Output{}, r.Publisher.Publish(r.publishing, o.Topic, o.held)
		}
	}
	if r.broken == nil {
		r.broken = r.Publisher.Commit(r.publishing)
	}
	if r.broken != nil && r.publishing.Err() != nil {
		r.broken = context.Cause(r.publishing)
	}
	return r.broken
}

// rejectToTopic holds a table's bad record until the next commit. While tables
// load there is no periodic one, and an open transaction would time out.
func (r *Runner) rejectToTopic(o *output, rejection intake.Rejection) error {
	held, err := r.Chain.AppendRejection(o.held.Data, o.Encoder, rejection)
	if err != nil {
		return err
	}
	o.events.Add(1)
	o.held = task.Output{Data: held, Events: o.held.Events + 1}
	r.dirty = true
	switch {
	case len(held) < mostHeldBytes:
		return nil
	case r.Durable:
		return r.commitLocked()
	}
	return r.publish()
}
