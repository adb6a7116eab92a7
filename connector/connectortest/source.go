package connectortest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/garnish/connector"
)

// Source is a service that starts empty, and the way to read it.
type Source struct {
	// New returns a source that reads the service, as a program that has just started would make it.
	New func() connector.Source
	// Add stores events in order, and returns once they can be read. It may spread them
	// over partitions as it likes. Unless the source is live, it is called at most once.
	Add func(events []Event)
}

// TestSource checks a source, and whichever of connector.Live, connector.Partitioned and
// connector.Acknowledger it implements. One that is connector.Ephemeral is never read again.
func TestSource(t *testing.T, setUp func(t *testing.T) Source) {
	t.Helper()
	runChecks(t, sourceChecks, setUp)
}

var sourceChecks = []check[Source]{
	{"an empty source has no records", readsNothing},
	{"each record comes once and in order", readsEverything},
	{"a new process resumes after a position", resumes},
	{"readers do not disturb each other", readsConcurrently},
	{"a live source delivers what is added", follows},
	{"what is not acknowledged is kept", keepsUnacknowledged},
}

// The counts are prime, so that a source's last page is seldom full.
const (
	firstEvents = 307
	laterEvents = 11
)

// add stores count more events after those that are held, and returns them all.
func (s Source) add(held []Event, count int) []Event {
	for range count {
		id := len(held) + 1
		held = append(held, newEvent(id, fmt.Sprint("k", id%7)))
	}
	s.Add(slices.Clone(held[len(held)-count:]))
	return held
}

func isEphemeral(source connector.Source) bool {
	_, ok := source.(connector.Ephemeral)
	return ok
}

func readsNothing(ctx context.Context, s Source) error {
	return newScan(s.New()).expectAndClose(ctx, nil)
}

func readsEverything(ctx context.Context, s Source) error {
	held := s.add(nil, firstEvents)
	return newScan(s.New()).expectAndClose(ctx, held)
}

func readsConcurrently(ctx context.Context, s Source) error {
	held := s.add(nil, firstEvents)
	source := s.New()
	if isEphemeral(source) {
		return nil
	}
	return together(func(int) error { return newScan(source).expectAndClose(ctx, held) })
}

func resumes(ctx context.Context, s Source) error {
	held := s.add(nil, firstEvents)
	first := newScan(s.New())
	if err := first.expectAndClose(ctx, held); err != nil || isEphemeral(first.source) {
		return err
	}
	for _, p := range first.partitions {
		for _, at := range sample(len(p.records)) {
			if err := expectRest(ctx, s.New(), p, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// sample returns some of the indexes below count: those at both ends, and a few between.
func sample(count int) []int {
	var indexes []int
	for i := range count {
		if i < 2 || i >= count-2 || i%37 == 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// expectRest opens a partition after one of the records that were read from it, and expects the others.
func expectRest(ctx context.Context, source connector.Source, read *partition, at int) error {
	again := &partition{source: source, name: read.name, position: read.records[at].position}
	err := again.drain(ctx)
	if err == nil {
		err = compare(eventsOf(again.records), eventsOf(read.records[at+1:]))
	}
	if err != nil {
		err = fmt.Errorf("partition %q, opened after position %q: %w", read.name, read.records[at].position, err)
	}
	return errors.Join(err, again.close())
}

func follows(ctx context.Context, s Source) (err error) {
	source := s.New()
	if _, live := source.(connector.Live); !live {
		return nil
	}
	scan := newScan(source)
	defer func() { err = errors.Join(err, scan.close()) }()
	var held []Event
	for round := range 4 {
		held = s.add(held, laterEvents)
		if round == 3 && !isEphemeral(source) { // the last is read after a restart
			if err := scan.restart(s.New()); err != nil {
				return err
			}
		}
		for range 2 { // the second finds nothing new
			if err := scan.expect(ctx, held); err != nil {
				return fmt.Errorf("after %d calls of Add: %w", round+1, err)
			}
		}
	}
	return nil
}

// keepsUnacknowledged reads to the end, but acknowledges only half, as a run does that then crashes.
func keepsUnacknowledged(ctx context.Context, s Source) error {
	held := s.add(nil, firstEvents)
	scan := newScan(s.New())
	err := scan.expect(ctx, held)
	for _, p := range scan.partitions {
		if err == nil && len(p.records) > 0 && !isEphemeral(scan.source) {
			err = acknowledgeHalf(ctx, s, p)
		}
	}
	return errors.Join(err, scan.close())
}

func acknowledgeHalf(ctx context.Context, s Source, p *partition) error {
	half := len(p.records) / 2
	position := p.records[half].position
	if err := errors.Join(p.acknowledge(ctx, position), p.acknowledge(ctx, position), p.close()); err != nil {
		return err
	}
	// The next run repeats the notice before it reads.
	next := &partition{source: s.New(), name: p.name, position: position}
	if err := errors.Join(next.acknowledge(ctx, position), next.close()); err != nil {
		return err
	}
	return expectRest(ctx, s.New(), p, half)
}
