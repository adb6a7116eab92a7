package custom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// state is what a partition's last Read said of what follows its records.
type state uint8

const (
	behind state = iota
	caughtUp
	ended
)

// partition is one of a source's partitions, as it is read.
type partition struct {
	of      *Source
	name    string
	parents []*partition     // those that have yet to end, if its reader reads them too
	reader  connector.Reader // nil after an outage, and once it is of no more use

	records  []connector.Record // read and not taken; the memory is the reader's
	position []byte             // of the last record that was taken; empty at the beginning
	state    state
	caughtUp time.Time // when state last became that

	time  event.Time // of records[0], if timed
	timed bool

	acknowledges            bool   // its reader is a connector.Acknowledger, and is to hear of commits
	committed, acknowledged string // positions
}

func (p *partition) compareName(name string) int { return strings.Compare(p.name, name) }
func (p *partition) isBehind() bool              { return p.state == behind }
func (p *partition) isExhausted() bool           { return p.state == ended && len(p.records) == 0 }

func (p *partition) open(ctx context.Context) error {
	if p.reader != nil {
		return nil
	}
	var after []byte
	after = append(after, p.position...) // nil at the beginning, and the reader's to keep
	reader, err := guard.Get(p.of.title(), func() (connector.Reader, error) { return p.of.connector.Source.Open(ctx, p.name, after) })
	if err != nil {
		return p.describe(ctx, err)
	}
	p.reader = reader
	_, listens := reader.(connector.Acknowledger)
	p.acknowledges = listens && (p.of.isInput || p.of.connector.TablesAcknowledge)
	return nil
}

// refill reads until there is a record to take, or none just now.
func (p *partition) refill(ctx context.Context) error {
	for len(p.records) == 0 && p.state == behind {
		if err := p.read(ctx); err != nil {
			return err
		}
	}
	awaitsCommit := p.acknowledges && p.acknowledged != string(p.position)
	if p.isExhausted() && !awaitsCommit {
		return p.close()
	}
	return nil
}

func (p *partition) read(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.open(ctx); err != nil {
		return err
	}
	records, err := guard.Get(p.of.title(), func() ([]connector.Record, error) { return p.reader.Read(ctx) })
	next := behind
	switch {
	case err == nil:
	case err == io.EOF: //nolint:errorlint // One that is wrapped is a connection that broke.
		next = ended
	case !errors.Is(err, connector.ErrCaughtUp):
		return p.fail(ctx, err)
	case !p.of.isLive():
		return p.fail(ctx, errors.New("the source returned ErrCaughtUp, but does not implement connector.Live"))
	default:
		next = caughtUp
		p.caughtUp = time.Now()
	}
	needsPositions := !p.of.IsEphemeral()
	for i := range records {
		if needsPositions && len(records[i].Position) == 0 {
			return p.fail(ctx, errors.New("the source returned a record that has no position"))
		}
	}
	p.records = records
	p.state = next
	return nil
}

func (p *partition) take() connector.Record {
	record := p.records[0]
	p.records = p.records[1:]
	p.position = append(p.position[:0], record.Position...)
	p.timed = false
	return record
}

// fail gives up the reader. Another is opened once the records at hand have been taken.
func (p *partition) fail(ctx context.Context, cause error) error {
	p.records = slices.Clone(p.records) // those at hand outlast the reader that lent them
	for i := range p.records {
		p.records[i].JSON = bytes.Clone(p.records[i].JSON)
		p.records[i].Position = bytes.Clone(p.records[i].Position)
	}
	_ = p.close() // the cause is the news
	return p.describe(ctx, cause)
}

func (p *partition) close() error {
	reader := p.reader
	if reader == nil {
		return nil
	}
	p.reader = nil
	if err := guard.Do(p.of.title(), reader.Close); err != nil {
		return p.describe(context.Background(), err)
	}
	return nil
}

func (p *partition) describe(ctx context.Context, err error) error {
	if p.name == "" {
		return describe(ctx, p.of.name, err)
	}
	return describe(ctx, fmt.Sprintf("%s, partition %s", p.of.name, p.name), err)
}

// lostError is connector.ErrPositionLost as the engine knows it.
type lostError struct{ message string }

func (e lostError) Error() string { return e.message }
func (lostError) Unwrap() error   { return source.ErrReplaced }

// describe says where a source's error arose. The engine takes anything that wraps
// io.EOF for the end, and context.Canceled for a stop, so those are not passed on.
func describe(ctx context.Context, where string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, connector.ErrPositionLost) {
		return lostError{message: where + ": " + err.Error()}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%s: %w", where, err)
	}
	plain := errors.New(where + ": " + err.Error())
	if outage, ok := errors.AsType[*connector.OutageError](err); ok {
		return &connector.OutageError{Err: plain, RetryAfter: outage.RetryAfter}
	}
	return plain
}
