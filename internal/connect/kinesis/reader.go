package kinesis

import (
	"context"
	"errors"

	"example.com/garnish/connector"
)

// reader is a shard's connector.Reader. Behind a backlog it asks for the next records
// while the last are being worked on, so that shards do not wait for each other's replies.
type reader struct {
	cursor  *cursor // belongs to the fetch, while there is one
	ctx     context.Context
	cancel  context.CancelFunc
	fetched chan batch // nil unless a fetch is under way, or has yet to be taken
}

// batch is what Read returns.
type batch struct {
	records []connector.Record
	err     error
}

func (s *Source) openShard(id string, at position) *reader {
	r := &reader{cursor: newCursor(s, id, at)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.fetch()
	return r
}

func (r *reader) fetch() {
	fetched := make(chan batch, 1)
	r.fetched = fetched
	go func() {
		records, err := r.cursor.next(r.ctx)
		fetched <- batch{records, err}
	}()
}

func (r *reader) Read(ctx context.Context) ([]connector.Record, error) {
	askedEarlier := r.fetched != nil
	if !askedEarlier {
		r.fetch()
	}
	var got batch
	select {
	case got = <-r.fetched:
		r.fetched = nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if got.err == nil {
		r.fetch()
	}
	if askedEarlier && errors.Is(got.err, connector.ErrCaughtUp) {
		return got.records, nil // more may have come since
	}
	return got.records, got.err
}

func (r *reader) Close() error {
	r.cancel()
	if r.fetched != nil {
		<-r.fetched
		r.fetched = nil
	}
	return nil
}
