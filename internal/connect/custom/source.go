// Package custom reads the sources that programs write against package connector.
// It turns their records into chunks, and keeps their positions in a source.Position's
// Cursor. An input's partitions are read apart, and any other's as one sequence.
// A panic in a source, a fetcher or a sink becomes an error here.
package custom

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/source"
)

// Connector is a connector.Source, whether a program has registered it or it is built in.
type Connector struct {
	// Name is stored in its positions, which tells them from those of other connectors.
	Name   string
	Source connector.Source
	// Poll is the PollInterval of a live source.
	Poll time.Duration
	// TablesAcknowledge says that the source can be read from its beginning whatever
	// has been acknowledged, so that a table may acknowledge as an input does.
	TablesAcknowledge bool
}

// Registered returns the connector that a source names with use.
func Registered(settings *config.Source) Connector {
	return Connector{Name: settings.Use, Source: config.CustomSource(settings), Poll: config.PollInterval(settings)}
}

// Source is a connector.Source as a source.Source. Its reader is a source.Log if
// the source is live, and source.Draining if it is ephemeral.
type Source struct {
	name      string // of the input, the table or the step
	origin    string // of its records
	settings  *config.Source
	connector Connector

	isInput bool
	retry   wait.Policy
	log     *slog.Logger

	// These are set if it is only one partition of an input.
	lister *lister
	only   string
}

// NewInput returns the source of an input. Its reader is a source.Acknowledger. It sits
// out outages as the policy says, and asks a live source no more often than that allows.
// If the source has partitions, that is so of each, and its own reader is a source.Lister.
func NewInput(name string, of Connector, settings *config.Source, retry wait.Policy, log *slog.Logger) *Source {
	return &Source{name: name, origin: name, settings: settings, connector: of, isInput: true, retry: retry, log: log}
}

// NewTable returns the source of a table or a history. Its reader returns outages,
// after which it can be read again, and asks a live source at every probe.
func NewTable(name string, of Connector, settings *config.Source) *Source {
	return &Source{name: name, origin: name, settings: settings, connector: of, retry: wait.Never}
}

func (s *Source) title() string               { return "source " + s.connector.Name }
func (s *Source) pollInterval() time.Duration { return s.connector.Poll }

func (s *Source) persist(ctx context.Context, try func() error) error {
	return s.retry.Do(ctx, s.log, "input "+s.name, try)
}

// IsEphemeral reports whether its records cannot be read again.
func (s *Source) IsEphemeral() bool {
	_, ok := s.connector.Source.(connector.Ephemeral)
	return ok
}

func (s *Source) isLive() bool {
	_, ok := s.connector.Source.(connector.Live)
	return ok
}

func (s *Source) isPartitioned() bool {
	_, ok := s.connector.Source.(connector.Partitioned)
	return ok
}

func (s *Source) readsSeveral() bool { return s.isPartitioned() && s.lister == nil }

// partitionNames returns, in order, those that it is to read.
func (s *Source) partitionNames(ctx context.Context) ([]string, error) {
	if !s.readsSeveral() {
		return []string{s.only}, nil
	}
	partitioned := s.connector.Source.(connector.Partitioned)
	names, err := guard.Get(s.title(), func() ([]string, error) { return partitioned.Partitions(ctx) })
	if err != nil {
		return nil, describe(ctx, s.name, err)
	}
	if slices.Contains(names, "") {
		return nil, describe(ctx, s.name, errors.New("the source lists a partition that has no name"))
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// Open implements source.Source.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	if s.IsEphemeral() {
		from = source.Position{}
	}
	if s.isInput && s.readsSeveral() {
		return s.openLister(ctx, from)
	}
	positions, err := s.positionsAt(from)
	if err != nil {
		return nil, err
	}
	r := &reader{Source: s, positions: positions, count: from.Offset, line: from.Line, mustList: true}
	if s.readsSeveral() && s.settings.Time != "" {
		r.timePath = event.ParsePath(s.settings.Time)
		r.times, err = eventtime.NewParser(s.settings.TimeFormat, config.SourceZones(s.settings).Local)
		if err != nil {
			return nil, err
		}
	}
	if err := r.openAll(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if s.isBranch() {
		s.lister.readers = append(s.lister.readers, r)
	}
	r.Acknowledge(from) // the last run may have ended between its commit and the notice
	switch {
	case s.IsEphemeral():
		return &drainingReader{liveReader: liveReader{r}, opened: ctx}, nil
	case s.isLive():
		return liveReader{r}, nil
	}
	return r, nil
}

// positionsAt returns the position of each partition, unless another source has left them.
func (s *Source) positionsAt(from source.Position) (url.Values, error) {
	positions, err := url.ParseQuery(from.Cursor)
	if from == (source.Position{}) {
		return positions, nil
	}
	fitsPartitions := len(positions) == 0 || positions.Has("") != s.isPartitioned()
	if err != nil || from.Mark != s.connector.Name || !fitsPartitions {
		return nil, s.errForeignPosition()
	}
	return positions, nil
}

func (s *Source) errForeignPosition() error {
	return fmt.Errorf("%s: the saved position is not one of source %s: %w", s.name, s.connector.Name, source.ErrReplaced)
}
