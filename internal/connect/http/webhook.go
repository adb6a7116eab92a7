package http

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
)

const (
	idempotencyKey = "Idempotency-Key"
	// maxRequestBytes ends a batch early, once it has that many.
	maxRequestBytes = 8 << 20
)

// Webhook is a connector.Destination that posts a JSON array for each batch.
type Webhook struct {
	*Poster
	settings config.Webhook
}

// NewWebhook connects to nothing.
func NewWebhook(settings config.Webhook) (*Webhook, error) {
	poster, err := NewPoster(settings.URL, settings.Headers, settings.Timeout)
	return &Webhook{poster, settings}, err
}

// batch is a run of a shipment's events.
type batch struct {
	first  int // the place in the shipment of the first
	events [][]byte
	bytes  int
}

// Deliver implements connector.Destination. Requests start in order.
func (w *Webhook) Deliver(ctx context.Context, shipment connector.Shipment) error {
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(w.settings.Concurrency)
	var next batch
	send := func() {
		full := next
		next = batch{first: full.first + len(full.events)}
		requests.Go(func() error { return w.send(ctx, shipment, full.first, full.events) })
	}
	for event, err := range shipment.Events() {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			requests.Go(func() error { return err })
			return requests.Wait()
		}
		next.events = append(next.events, bytes.Clone(event))
		next.bytes += len(event)
		if len(next.events) == w.settings.Batch || next.bytes >= maxRequestBytes {
			send()
		}
	}
	if len(next.events) > 0 {
		send()
	}
	return requests.Wait()
}

// send halves a batch that the server refuses, until it has found the events that are to blame.
// A key names a run of a shipment, so it stands for the same events in any process.
func (w *Webhook) send(ctx context.Context, shipment connector.Shipment, first int, events [][]byte) error {
	key := fmt.Sprintf("%s-%d-%d-%d", shipment.Sender, shipment.Sequence, first, len(events))
	body := slices.Concat([]byte("["), bytes.Join(events, []byte(",")), []byte("]"))
	err := shipment.Retry(ctx, func() error { return w.post(ctx, body, http.Header{idempotencyKey: {key}}, nil) })
	switch {
	case !refusesBody(err):
		return err
	case len(events) == 1:
		return shipment.Refuse(events[0], err)
	}
	half := len(events) / 2
	if err := w.send(ctx, shipment, first, events[:half]); err != nil {
		return err
	}
	return w.send(ctx, shipment, first+half, events[half:])
}
