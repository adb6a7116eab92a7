package config

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/guard"
	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// CustomSource returns the source that s names with use. It is nil for an on_demand
// table, and may be in a detached pipeline.
func CustomSource(s *Source) connector.Source { return ofSource(s).source }

// PollInterval returns that of the live source that s names with use.
func PollInterval(s *Source) time.Duration { return ofSource(s).poll }

// CustomFetcher returns the fetcher that an on_demand table names with use.
func CustomFetcher(t *Table) connector.Fetcher { return ofSource(&t.Source).fetcher }

// madeOutput is what has been worked out for an output.
type madeOutput struct {
	folder string // that its file was made relative to, if that has braces
	// At most one of these is set, to what it names with use.
	sink        connector.Sink
	destination connector.Destination
}

// CustomSink returns the sink that an output names with use, or nil.
func CustomSink(out *Output) connector.Sink { return hidden.Get[madeOutput](out).sink }

// CustomDestination returns the destination that an output names with use, or nil.
func CustomDestination(out *Output) connector.Destination {
	return hidden.Get[madeOutput](out).destination
}

// Functions returns those that p's expressions may call beside the built-in ones.
func Functions(p *Pipeline) connector.Functions { return ofPipeline(p).functions }

// SourceLayout returns an empty layout for the expressions of one source.
func SourceLayout(s *Source) *event.Layout { return &event.Layout{Functions: ofSource(s).functions} }

// CustomIdentity sums up a connector and its settings, or is "" if use is.
// Credentials do not count, so that a new password costs no state.
func CustomIdentity(use string, with With) string {
	if use == "" {
		return ""
	}
	text, _ := json.Marshal(withoutSecrets(map[string]any(with))) // it is only text, lists and maps
	return use + " " + string(text)
}

func (c *checker) functions() {
	functions := c.loader.Connectors.Functions
	editPipeline(c.p).functions = functions
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		if err := expr.CheckFunction(name, functions[name]); err != nil {
			c.add(Locate(c.p, ""), "this program's function %q cannot be used: %v", name, err)
		}
	}
}

func (c *checker) customSource(at string, s *Source) {
	const why = "does not apply beside use, whose records are JSON; a connector's own settings go inside with"
	c.refuse(at, s, why, "format", "encoding", "sheet", "merged")
	c.refuse(at, s, why, csvSettings...)
}

func (c *checker) customOutput(at string, out *Output) {
	const why = "does not apply beside use, whose sink is given JSON; a sink's own settings go inside with"
	c.refuse(at, out, why, "key", "key_format", "key_schema", "delete_when", "schema", "subject", "columns", "formulas")
	if out.Format != "jsonl" {
		c.refuse(at, out, why, "format")
	}
	out.Format = "jsonl"
	registry := c.loader.Connectors
	made := hidden.Edit[madeOutput](out)
	if registry.Sinks[out.Use] == nil && (registry.Destinations[out.Use] != nil || len(registry.Sinks) == 0 && len(registry.Destinations) > 0) {
		made.destination = build(c, at, "destination", registry.Destinations, out.Use, out.With)
	} else {
		made.sink = build(c, at, "sink", registry.Sinks, out.Use, out.With)
	}
}

func (c *checker) bindSource(at string, s *Source) {
	editSource(s).source = build(c, at, "source", c.loader.Connectors.Sources, s.Use, s.With)
	live, ok := ofSource(s).source.(connector.Live)
	if !ok {
		return
	}
	poll, err := guard.Get("source "+s.Use, func() (time.Duration, error) { return live.PollInterval(), nil })
	if err != nil {
		c.reportf(at+".use", "%v", err)
	}
	editSource(s).poll = poll
}

func (c *checker) bindInput(at string, s *Source) {
	c.bindSource(at, s)
	c.followIfLive(at, s)
}

// bindRepeatable is for a source that may have to be read again from its beginning.
func (c *checker) bindRepeatable(at string, s *Source, what string) {
	c.bindSource(at, s)
	if _, ephemeral := ofSource(s).source.(connector.Ephemeral); ephemeral {
		c.reportf(at+".use", "%s may have to be read again, and source %q cannot be", what, s.Use)
	}
}

func (c *checker) bindTable(at string, t *Table) {
	if t.Use == "" {
		return
	}
	registry := c.loader.Connectors
	isSource := registry.Sources[t.Use] != nil
	isFetcher := registry.Fetchers[t.Use] != nil
	switch {
	case c.isFaulty(at + ".on_demand"):
	case t.OnDemand == nil && isFetcher && !isSource:
		c.reportf(at+".use", "%q is a fetcher, which is asked for one key at a time; set on_demand: true", t.Use)
	case t.OnDemand != nil && isSource && !isFetcher:
		c.reportf(at+".on_demand", "on_demand needs a fetcher, and %q is a source, which is loaded whole", t.Use)
	case t.OnDemand != nil:
		c.refuse(at, t, "does not apply to a fetcher", "follow")
		c.refuse(at+".on_demand", t.OnDemand, "applies only to http", "html_404")
		editSource(&t.Source).fetcher = build(c, at, "fetcher", registry.Fetchers, t.Use, t.With)
	default:
		c.bindRepeatable(at, &t.Source, "a table")
		c.followIfLive(at, &t.Source)
		if ofSource(&t.Source).source != nil && t.Follow {
			c.refuse(at, t, "does not apply to a live source, which is followed", "refresh")
		}
	}
}

// followIfLive sets Follow, by which the rest of the engine knows a source that grows.
// One that could not be made is taken to be live, as that asks least of the pipeline.
func (c *checker) followIfLive(at string, s *Source) {
	if s.Use == "" {
		return
	}
	_, live := ofSource(s).source.(connector.Live)
	if ofSource(s).source != nil && !live {
		c.refuse(at, s, "needs a live source, and this one is finite", "follow")
		return
	}
	s.Follow = true
}

// errReported tells a factory that its settings are wrong, which has been reported.
var errReported = errors.New("the settings are wrong")

// build returns the connector that the setting at.use names, or else nil. A detached
// pipeline reaches none, so it may name one that this program lacks.
func build[T comparable](c *checker, at, kind string, factories map[string]connector.Factory[T], use string, with With) T {
	var none T
	factory := factories[use]
	switch {
	case use == "" || c.isFaulty(at+".use") || c.isFaultyWithin(at+".with"):
		return none
	case factory == nil && c.loader.Detached:
		return none
	case factory == nil && len(factories) == 0:
		c.reportf(at+".use", "there is no %s %q; this program has none that is written in Go", kind, use)
		return none
	case factory == nil:
		c.reportf(at+".use", "there is no %s %q%s", kind, use, Suggest(use, slices.Sorted(maps.Keys(factories))))
		return none
	}
	decode := func(settings any) error { return c.decodeSettings(at+".with", with, settings) }
	made, err := guard.Get("its factory", func() (T, error) { return factory(decode) })
	switch {
	case errors.Is(err, errReported):
	case err != nil:
		c.reportf(at+".with", "%s %s: %v", kind, use, err)
	case made == none:
		c.reportf(at+".use", "%s %s: its factory returned nil", kind, use)
	default:
		return made
	}
	return none
}

func (c *checker) decodeSettings(path string, with With, settings any) error {
	into := reflect.ValueOf(settings)
	if into.Kind() != reflect.Pointer || into.IsNil() {
		return errors.New("its factory must decode into a pointer")
	}
	before := len(c.problems)
	c.fill(path, map[string]any(with), into.Elem())
	if len(c.problems) > before {
		return errReported
	}
	return nil
}
