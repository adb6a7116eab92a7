package connectortest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/garnish/connector"
)

// A scan reads all of a source's partitions, as a run does.
type scan struct {
	source     connector.Source
	partitions []*partition
}

func newScan(source connector.Source) *scan { return &scan{source: source} }

// expect reads all that there is now, and compares all that has been read with want.
func (s *scan) expect(ctx context.Context, want []Event) error {
	if err := retry(ctx, func() error { return s.list(ctx) }); err != nil {
		return err
	}
	var got []Event
	for _, p := range s.partitions {
		if err := p.drain(ctx); err != nil {
			return fmt.Errorf("partition %q: %w", p.name, err)
		}
		got = append(got, eventsOf(p.records)...)
	}
	return compare(got, want)
}

func (s *scan) expectAndClose(ctx context.Context, want []Event) error {
	return errors.Join(s.expect(ctx, want), s.close())
}

func (s *scan) list(ctx context.Context) (err error) {
	names := []string{""}
	if partitioned, ok := s.source.(connector.Partitioned); ok {
		names, err = partitioned.Partitions(ctx)
		if err != nil {
			return fmt.Errorf("listing partitions: %w", err)
		}
		if slices.Contains(names, "") {
			return errors.New("a partition has no name")
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.name == name }) {
			s.partitions = append(s.partitions, &partition{source: s.source, name: name})
		}
	}
	return nil
}

// restart has another source go on from the positions that have been reached.
func (s *scan) restart(source connector.Source) error {
	s.source = source
	for _, p := range s.partitions {
		p.source = source
	}
	return s.close()
}

func (s *scan) close() (err error) {
	for _, p := range s.partitions {
		err = errors.Join(err, p.close())
	}
	return err
}

// A partition keeps all that has been read from it.
type partition struct {
	source   connector.Source
	name     string
	reader   connector.Reader // nil until it is needed, and after an outage
	position []byte
	records  []record
	lastID   int
	ended    bool
}

type record struct {
	event    *Event // nil if the record only moves the position
	position []byte
}

func eventsOf(records []record) []Event {
	var events []Event
	for _, r := range records {
		if r.event != nil {
			events = append(events, *r.event)
		}
	}
	return events
}

// use calls do with a reader, and after an outage with another.
func (p *partition) use(ctx context.Context, do func(connector.Reader) error) error {
	return retry(ctx, func() error {
		if err := p.open(ctx); err != nil {
			return err
		}
		err := do(p.reader)
		if _, outage := errors.AsType[*connector.OutageError](err); outage {
			_ = p.close() // the outage is the news
		}
		return err
	})
}

func (p *partition) open(ctx context.Context) error {
	if p.reader != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // the reader must outlive it
	reader, err := p.source.Open(ctx, p.name, bytes.Clone(p.position))
	if err != nil {
		return fmt.Errorf("opening: %w", err)
	}
	p.reader = reader
	return nil
}

// drain reads until the partition has ended or has caught up.
func (p *partition) drain(ctx context.Context) error {
	_, live := p.source.(connector.Live)
	for caughtUp := false; !caughtUp && !p.ended; {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("the reader returns neither io.EOF nor ErrCaughtUp: %w", err)
		}
		err := p.use(ctx, func(reader connector.Reader) error {
			records, err := reader.Read(ctx)
			p.ended = err == io.EOF //nolint:errorlint // One that is wrapped is a connection that broke.
			caughtUp = errors.Is(err, connector.ErrCaughtUp)
			switch {
			case caughtUp && !live:
				return errors.New("the reader returned ErrCaughtUp, but its source is not connector.Live")
			case err != nil && !caughtUp && !p.ended:
				return fmt.Errorf("reading: %w", err)
			}
			return p.keep(records)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) keep(records []connector.Record) error {
	for _, r := range records {
		if r.Err != nil {
			return fmt.Errorf("record %q is bad: %s", r.JSON, r.Err.Error())
		}
		if len(r.Position) == 0 && !isEphemeral(p.source) {
			return fmt.Errorf("record %s has no position", r.JSON)
		}
		p.position = bytes.Clone(r.Position)
		kept := record{position: p.position}
		if r.JSON != nil {
			event, err := parseEvent(r.JSON)
			if err != nil {
				return err
			}
			if event.ID <= p.lastID {
				return fmt.Errorf("event %d came after event %d", event.ID, p.lastID)
			}
			p.lastID = event.ID
			kept.event = &event
		}
		p.records = append(p.records, kept)
	}
	return nil
}

func (p *partition) acknowledge(ctx context.Context, position []byte) error {
	return p.use(ctx, func(reader connector.Reader) error {
		listener, ok := reader.(connector.Acknowledger)
		if !ok {
			return nil
		}
		if err := listener.Acknowledge(ctx, bytes.Clone(position)); err != nil {
			return fmt.Errorf("acknowledging position %q: %w", position, err)
		}
		return nil
	})
}

func (p *partition) close() error {
	reader := p.reader
	if reader == nil {
		return nil
	}
	p.reader = nil
	if err := reader.Close(); err != nil {
		return fmt.Errorf("closing: %w", err)
	}
	return nil
}
