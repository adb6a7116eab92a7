// Package connectortest checks that a connector keeps its contract. Call
// [TestSource], [TestSink], [TestDestination] or [TestFetcher] from a test of your own.
//
// Each runs its checks as subtests, and sets up an empty service for each. A call that
// returns a connector.OutageError is repeated as a pipeline would repeat it, so a
// service that fails now and then tests that path too. A check has a minute.
package connectortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/garnish/connector"
)

const (
	checkTimeout  = time.Minute
	minRetryDelay = 5 * time.Millisecond
	goroutines    = 4 // in the checks of concurrent use
)

// Event is what the checks store and expect back. Other fields that come back are ignored.
type Event struct {
	ID   int    `json:"id"` // unique within a check, and rising
	Key  string `json:"key"`
	Text string `json:"text"`
}

// JSON returns the event as an object on one line.
func (e Event) JSON() []byte {
	text, _ := json.Marshal(e) // numbers and strings cannot fail
	return text
}

func newEvent(id int, key string) Event {
	texts := []string{"plain", "two\nlines", `"quoted", \ and <&>`, "Größe 大 🙂", ""}
	return Event{ID: id, Key: key, Text: texts[id%len(texts)]}
}

func parseEvent(text []byte) (Event, error) {
	var event Event
	if err := json.Unmarshal(text, &event); err != nil {
		return event, fmt.Errorf("%q is not an event that was stored: %w", text, err)
	}
	return event, nil
}

// A check returns the first breach of the contract that it finds in a fixture's connector.
type check[Fixture any] struct {
	name string
	run  func(context.Context, Fixture) error
}

func (c check[Fixture]) runWithin(ctx context.Context, fixture Fixture) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return c.run(ctx, fixture)
}

func runChecks[Fixture any](t *testing.T, checks []check[Fixture], setUp func(*testing.T) Fixture) {
	t.Helper()
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := c.runWithin(t.Context(), setUp(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

// retry repeats try for as long as it returns an outage and ctx lasts.
func retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		outage, ok := errors.AsType[*connector.OutageError](err)
		if !ok {
			return err
		}
		select {
		case <-time.After(max(outage.RetryAfter, minRetryDelay)):
		case <-ctx.Done():
			return err
		}
	}
}

// together runs do on several goroutines at once, and returns one of their errors.
func together(do func(number int) error) error {
	results := make(chan error, goroutines)
	for number := range goroutines {
		go func() { results <- do(number) }()
	}
	var failure error
	for range goroutines {
		if err := <-results; err != nil {
			failure = err
		}
	}
	return failure
}
