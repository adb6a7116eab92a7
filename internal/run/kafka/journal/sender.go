package journal

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// patience is how long the brokers may keep a sender waiting without a word to the user.
const patience = 5 * time.Second

// Sender produces records and keeps track of what became of them, which the
// client leaves to its caller. Its methods are called one at a time.
type Sender struct {
	client   *kgo.Client
	classify func(error) error
	promised sync.WaitGroup
	failure  atomic.Pointer[error] // of the first record that was not written
	stalled  *time.Timer           // runs during each call, since the client sits out an outage in silence
}

// recordError says which topic a record failed to reach.
type recordError struct {
	topic string
	error
}

func (e *recordError) Unwrap() error { return e.error }

// NewSender takes a client that produces, which the caller closes. A record's
// failure goes through classify.
func NewSender(client *kgo.Client, classify func(error) error, log *slog.Logger) *Sender {
	s := &Sender{client: client, classify: classify}
	s.stalled = time.AfterFunc(patience, func() {
		log.Warn("waiting for Kafka to take the records that were written; a broker may be down, or a quota may be slowing this client")
	})
	s.stalled.Stop()
	return s
}

// Send starts to send records. They and their bytes are the sender's until it
// calls release, which may be nil. It blocks while the buffer is full.
func (s *Sender) Send(ctx context.Context, records []kgo.Record, release func()) error {
	if len(records) == 0 {
		return s.failed()
	}
	s.stalled.Reset(patience)
	defer s.stalled.Stop()
	var pending atomic.Int64
	pending.Store(int64(len(records)))
	promise := func(record *kgo.Record, err error) {
		if err != nil && s.failure.Load() == nil {
			s.failure.CompareAndSwap(nil, new(s.classify(&recordError{record.Topic, fmt.Errorf("topic %s did not take a record of %d bytes with the key %.64q: %w",
				record.Topic, len(record.Key)+len(record.Value), record.Key, err)})))
		}
		if pending.Add(-1) > 0 {
			return
		}
		// A record that failed may still be in a request that is being written.
		if release != nil && s.failure.Load() == nil {
			release()
		}
		s.promised.Done()
	}
	s.promised.Add(1)
	for i := range records {
		s.client.Produce(ctx, &records[i], promise)
	}
	return s.failed()
}

// Flush returns nil once every record that was sent has been accepted.
func (s *Sender) Flush(ctx context.Context) error {
	s.stalled.Reset(patience)
	defer s.stalled.Stop()
	if err := s.client.Flush(ctx); err != nil {
		return err
	}
	s.promised.Wait() // the client does not wait for records that were refused outright
	return s.failed()
}

func (s *Sender) failed() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}
