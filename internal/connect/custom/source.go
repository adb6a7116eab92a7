// Package custom reads the sources that programs write against package connector.
// It turns their records into chunks, merges their partitions into one sequence,
// and keeps their positions in a source.Position's Cursor.
package custom

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/source"
)

// Source is a connector.Source as a source.Source. Its reader is a source.Log if
// the source is live, and source.Draining if it is ephemeral.
type Source struct {
	name     string // the origin of its records
	settings *config.Source
	source   connector.Source

	isInput bool
	retry   wait.Policy
	log     *slog.Logger
}

// NewInput returns the source of an input. Its reader is a source.Acknowledger. It sits
// out outages as the policy says, and asks a live source no more often than that allows.
func NewInput(name string, settings *config.Source, retry wait.Policy, log *slog.Logger) *Source {
	return &Source{name: name, settings: settings, source: config.CustomSource(settings), isInput: true, retry: retry, log: log}
}

// NewTable returns the source of a table or a history. Its reader returns outages,
// after which it can be read again, and asks a live source at every probe.
func NewTable(name string, settings *config.Source) *Source {
	return &Source{name: name, settings: settings, source: config.CustomSource(settings), retry: wait.Never}
}

// PollInterval returns how often a live source wants to be probed.
func (s *Source) PollInterval() time.Duration {
	if live, ok := s.source.(connector.Live); ok {
		return live.PollInterval()
	}
	return 0
}

// IsEphemeral reports whether its records cannot be read again.
func (s *Source) IsEphemeral() bool {
	_, ok := s.source.(connector.Ephemeral)
	return ok
}

func (s *Source) isLive() bool {
	_, ok := s.source.(connector.Live)
	return ok
}

func (s *Source) isPartitioned() bool {
	_, ok := s.source.(connector.Partitioned)
	return ok
}

// Open implements source.Source.
func (s *Source) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	if s.IsEphemeral() {
		from = source.Position{}
	}
	positions, err := s.positionsAt(from)
	if err != nil {
		return nil, err
	}
	r := &reader{Source: s, positions: positions, count: from.Offset, mustList: true}
	if s.isPartitioned() && s.settings.Time != "" {
		r.timePath = event.ParsePath(s.settings.Time)
		r.times, err = eventtime.NewParser(s.settings.TimeFormat, config.SourceZones(s.settings).Local)
		if err != nil {
			return nil, err
		}
	}
	if err := r.openAll(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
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
	if err != nil || from.Mark != s.settings.Use || !fitsPartitions {
		return nil, fmt.Errorf("%s: the saved position is not one of source %s: %w", s.name, s.settings.Use, source.ErrReplaced)
	}
	return positions, nil
}
