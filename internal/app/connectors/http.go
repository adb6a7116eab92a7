package connectors

import (
	"context"
	"fmt"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/http"
	"example.com/garnish/internal/data/source"
)

// httpKind is a URL that answers with rows, or takes events.
type httpKind struct{}

func (httpKind) reads(src *config.Source) bool { return src.HTTP != nil }

func (httpKind) traits(*config.Source) Traits {
	return Traits{Kind: "http", Remote: true, Cadence: remoteCadence}
}

func (httpKind) identity(src *config.Source, dir string) Identity {
	return Identity{URL: identityOfURL(src.HTTP.URL, dir), Rows: src.HTTP.Rows}
}

func (k httpKind) open(o *Opener, r request) (source.Source, error) { return k.connect(o, r, nil) }

func (k httpKind) openFetcher(o *Opener, t *config.Table) (connector.Fetcher, error) {
	return k.connect(o, requestFor(t), t.Key)
}

func (httpKind) connect(o *Opener, r request, key []string) (*http.Source, error) {
	server, err := http.New(r.title(), r.Source, key, r.role == asTable)
	if err != nil {
		return nil, err
	}
	o.Cleanup.Push(server.Close)
	return server, nil
}

func (httpKind) writes(out *config.Output) bool { return out.HTTP != nil }

func (httpKind) outputTraits(*config.Output) OutputTraits { return OutputTraits{Kind: "http"} }

func (httpKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) error {
	settings := &o.Pipeline.Outputs[number]
	hook, err := http.NewWebhook(*settings.HTTP)
	if err != nil {
		return fmt.Errorf("output %s: http.%w", settings.Name, err)
	}
	entry := &outputs.All[number]
	entry.Destination = hook
	entry.Identity = identityOfURL(settings.HTTP.URL, config.Dir(o.Pipeline))
	return nil
}

// ServiceOf returns what a call step asks. It connects to nothing.
func ServiceOf(settings *config.Call) (*http.Poster, error) {
	return http.NewPoster(settings.URL, settings.Headers, settings.Timeout)
}
