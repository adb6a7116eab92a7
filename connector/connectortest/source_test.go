package connectortest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"example.com/garnish/connector"
)

// queue is a live service with a partition for each key. It deletes what is acknowledged.
type queue struct {
	flakiness
	has flaw

	mu      sync.Mutex
	events  map[string][]Event
	deleted map[string]int
	shared  map[string]*int // for the flaw of one offset for all readers
}

func newQueue(has flaw) Source {
	q := &queue{has: has, events: map[string][]Event{"k0": nil}, deleted: map[string]int{}, shared: map[string]*int{}}
	return Source{New: q.newSource, Add: func(events []Event) {
		for _, event := range events {
			q.events[event.Key] = append(q.events[event.Key], event)
		}
	}}
}

func (q *queue) newSource() connector.Source {
	if q.has == "is not Live" {
		return struct{ connector.Partitioned }{q}
	}
	return q
}

func (*queue) PollInterval() time.Duration { return time.Second }

func (q *queue) Partitions(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(q.events)), q.strike(q.has)
}

func (q *queue) Open(ctx context.Context, name string, after []byte) (connector.Reader, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	offset, _ := strconv.Atoi(string(after))
	r := &queueReader{queue: q, name: name, offset: &offset, opened: ctx, endAtOpen: len(q.events[name])}
	switch q.has {
	case "ignores the position":
		offset = 0
	case "resumes at the position":
		offset = max(offset-1, 0)
	case "shares one offset":
		if q.shared[name] == nil {
			q.shared[name] = &offset
		}
		r.offset = q.shared[name]
	}
	return r, q.strike(q.has)
}

type queueReader struct {
	*queue
	name      string
	offset    *int
	opened    context.Context
	endAtOpen int
}

func (r *queueReader) Read(ctx context.Context) ([]connector.Record, error) {
	const pageSize = 10
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events[r.name]
	if r.has == "never sees more" {
		events = events[:r.endAtOpen]
	}
	start := max(*r.offset, r.deleted[r.name])
	end := min(start+pageSize, len(events))
	*r.offset = end
	var records []connector.Record
	for i := start; i < end; i++ {
		records = append(records, connector.Record{JSON: events[i].JSON(), Position: r.positionOf(i, end)})
	}
	if r.has == "reverses a page" {
		slices.Reverse(records)
	}
	switch {
	case r.has == "keeps the context of Open":
		return nil, r.opened.Err()
	case end < len(events):
		return records, r.strike(r.has)
	case r.has == "drops the last page":
		return nil, connector.ErrCaughtUp
	case r.has == "waits for records":
		<-ctx.Done()
		return nil, ctx.Err()
	case r.has == "wraps the end":
		return records, fmt.Errorf("reading: %w", io.EOF)
	}
	return records, connector.ErrCaughtUp
}

func (r *queueReader) positionOf(index, pageEnd int) []byte {
	switch r.has {
	case "gives no positions":
		return nil
	case "gives the page's position":
		return []byte(strconv.Itoa(pageEnd))
	}
	return []byte(strconv.Itoa(index + 1))
}

func (r *queueReader) Acknowledge(_ context.Context, position []byte) (err error) {
	r.deleted[r.name], err = strconv.Atoi(string(position))
	if r.has == "acknowledges all that was read" {
		r.deleted[r.name] = len(r.events[r.name])
	}
	return err
}

func (*queueReader) Close() error { return nil }

func TestASoundSourcePasses(t *testing.T) {
	expectPassed(t, sourceChecks, newQueue, "", outages)
}

func TestBrokenSourcesAreCaught(t *testing.T) {
	const (
		empty    = "an empty source has no records"
		inOrder  = "each record comes once and in order"
		resuming = "a new process resumes after a position"
	)
	expectCaught(t, sourceChecks, map[flaw]string{
		"is not Live":                    empty,
		"waits for records":              empty,
		"wraps the end":                  empty,
		"keeps the context of Open":      inOrder,
		"drops the last page":            inOrder,
		"reverses a page":                inOrder,
		"gives no positions":             inOrder,
		"ignores the position":           resuming,
		"resumes at the position":        resuming,
		"gives the page's position":      resuming,
		"shares one offset":              "readers do not disturb each other",
		"never sees more":                "a live source delivers what is added",
		"acknowledges all that was read": "what is not acknowledged is kept",
	}, newQueue)
}
