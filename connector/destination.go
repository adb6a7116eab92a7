package connector

import (
	"context"
	"iter"
	"time"
)

// Destination is somewhere that events go after they have been committed. It suits a
// service that cannot hide events until a commit, or that wants them in bulk.
//
// Garnish keeps the events with the pipeline's state, and delivers them in shipments
// while the pipeline goes on. Each task has one shipment under way at a time, and
// gives it again, unchanged, until Deliver has succeeded and that has been committed.
// So they arrive at least once, and exactly once if a repeat does nothing.
//
// It must be safe for concurrent use. If it is an [io.Closer], it is closed after each
// run, and must connect again if another follows.
type Destination interface {
	// Deliver returns nil once all of the events are safe or have been refused. After an
	// [*OutageError] it is called again. Any other error ends the run.
	Deliver(ctx context.Context, shipment Shipment) error
}

// Shipment is a run of one task's events, in order. It is never empty, and may be
// larger than memory.
type Shipment struct {
	// Sender is unique to one output of one task. It lasts as long as the task's
	// state, wherever the task runs, and holds only letters and digits.
	Sender string
	// Sequence is higher than that of the sender's earlier shipments, all of which have been
	// delivered. A task that has been replaced may still bring one of those, late or while
	// its successor does. To store the highest with the events is enough to know a repeat.
	Sequence int64
	// Resumable says that another process may bring the shipment again. If it is
	// false, nothing need be remembered once Deliver has succeeded.
	Resumable bool

	Batches Batches

	// Refuse makes a bad event of one that the service will never take. It may be called from
	// several goroutines. If it returns an error, the pipeline has no on_error output:
	// Deliver must then undo what it can, and return that error.
	//
	// Only the refusals of a Deliver that succeeds count. So the repeat of a sender's
	// last shipment must refuse the same events again.
	Refuse func(event []byte, reason error) error
	// Retry calls try until it returns no [*OutageError], or ctx ends. It is for a delivery
	// in several parts, which would otherwise start again from its first after each outage.
	Retry func(ctx context.Context, try func() error) error
}

// Batches are the events of a shipment, in pieces that can be read at the same time,
// and more than once. A repeat has the same pieces.
type Batches interface {
	Len() int
	// Read returns the batch with a number, in buffer's memory if that is large enough.
	Read(number int, buffer []byte) (Batch, error)
}

// Events yields the events in order, each valid until the next. An error is the last thing yielded.
func (s Shipment) Events() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var batch Batch
		for number := range s.Batches.Len() {
			var err error
			batch, err = s.Batches.Read(number, batch)
			if err != nil {
				yield(nil, err)
				return
			}
			for event := range batch.All() {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// Gatherer is a Destination that wants few and large shipments. Any other is sent
// what has gathered as soon as it is free.
type Gatherer interface {
	Destination
	// Gather says when a shipment is due: once its first event has waited so long, or it has about so
	// many bytes of JSON. It is asked again after each. A run that ends sends what is left.
	Gather() (wait time.Duration, bytes int64)
}

// Prober is a Destination that can be tried without writing to it.
type Prober interface {
	Destination
	// Probe returns the reason why Deliver would fail, if it can find one. It is
	// called by check --connect, and before a run reads its first event.
	Probe(ctx context.Context) error
}
