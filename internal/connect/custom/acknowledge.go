package custom

import (
	"context"
	"errors"
	"net/url"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/data/source"
)

// lastNoticeTimeout bounds what a source's silence can add to a stop.
const lastNoticeTimeout = 5 * time.Second

// Acknowledge implements source.Acknowledger. The next Read or Close passes the notice
// on, so that a connector's reader needs no lock, and may take its time.
func (r *reader) Acknowledge(committed source.Position) { r.committed.Store(&committed.Cursor) }

func (r *reader) acknowledge(ctx context.Context) error {
	if cursor := r.committed.Swap(nil); cursor != nil {
		positions, _ := url.ParseQuery(*cursor) // it is one that we wrote
		for _, p := range r.partitions {
			p.committed = positions.Get(p.name)
		}
	}
	for _, p := range r.partitions {
		if err := p.acknowledge(ctx); err != nil {
			return err
		}
	}
	return nil
}

// acknowledgeLast takes no outage or lost position for a failure, as the next run meets them again.
func (r *reader) acknowledgeLast() error {
	ctx, cancel := context.WithTimeout(context.Background(), lastNoticeTimeout)
	defer cancel()
	err := r.acknowledge(ctx)
	if _, outage := errors.AsType[*connector.OutageError](err); outage || ctx.Err() != nil || errors.Is(err, source.ErrReplaced) {
		return nil
	}
	return err
}

func (p *partition) acknowledge(ctx context.Context) error {
	isNews := p.committed != p.acknowledged && p.committed != ""
	if !p.acknowledges || !isNews {
		return nil
	}
	if p.reader == nil && len(p.records) > 0 {
		return nil // a reader that was opened now would deliver those again
	}
	if err := p.open(ctx); err != nil {
		return err
	}
	reader, ok := p.reader.(connector.Acknowledger)
	if !ok {
		return nil
	}
	err := guard.Do(p.of.title(), func() error { return reader.Acknowledge(ctx, []byte(p.committed)) })
	if err == nil {
		p.acknowledged = p.committed
		return nil
	}
	return p.fail(ctx, err)
}
