package connectors

import (
	"context"
	"fmt"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/custom"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

// customKind is whatever the program has registered, and a pipeline names with use.
type customKind struct{}

func (customKind) reads(src *config.Source) bool  { return src.Use != "" }
func (customKind) writes(out *config.Output) bool { return out.Use != "" }

func (customKind) traits(src *config.Source) Traits {
	traits := Traits{Kind: "connector", Log: src.Follow, Cadence: remoteCadence}
	live, isLive := config.CustomSource(src).(connector.Live)
	if isLive {
		poll := config.PollInterval(src)
		traits.Cadence = load.Cadence{Every: max(poll, followCadence.Every), Soonest: poll}
		_, traits.Unrepeatable = live.(connector.Ephemeral)
	}
	return traits
}

func (customKind) identity(src *config.Source, _ string) Identity {
	return Identity{Connector: config.CustomIdentity(src.Use, src.With)}
}

// open leaves the source of a trial as it finds it: nothing is acknowledged, and
// nothing is read that a run would then miss.
func (k customKind) open(o *Opener, r request) (source.Source, error) {
	if o.Trial && k.traits(&r.Source).Unrepeatable {
		return nil, fmt.Errorf("source %s cannot be read twice, so a sample would take events away from the run; try them from a file with garnish diff --events", r.Use)
	}
	return o.adapt(r, custom.Registered(&r.Source)), nil
}

// adapt returns a connector.Source as the engine reads it.
func (o *Opener) adapt(r request, of custom.Connector) source.Source {
	if r.role == asInput && !o.Trial {
		return custom.NewInput(r.name, of, &r.Source, o.Retry, o.Log)
	}
	return custom.NewTable(r.name, of, &r.Source)
}

//nolint:unparam // The error is fetchingKind's.
func (customKind) openFetcher(_ *Opener, t *config.Table) (connector.Fetcher, error) {
	return custom.NewFetcher(t), nil
}

func (customKind) outputTraits(*config.Output) OutputTraits { return OutputTraits{Kind: "connector"} }

func (customKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) error {
	settings := &o.Pipeline.Outputs[number]
	entry := &outputs.All[number]
	if config.CustomDestination(settings) != nil {
		entry.Destination = custom.NewDestination(settings)
	} else {
		entry.Sink = custom.NewSink(settings)
	}
	entry.Identity = config.CustomIdentity(settings.Use, settings.With)
	return nil
}
