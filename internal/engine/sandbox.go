package engine

import (
	"slices"

	"example.com/garnish/internal/feed"
	"example.com/garnish/internal/sandbox"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

// Sandbox returns a pipeline that reads no source, and takes rows and events from
// the caller. Every table acts as a topic would.
func Sandbox(p *spec.Pipeline, options Options, layout sandbox.Layout) (*sandbox.Sandbox, error) {
	fed := *p
	fed.Tables = slices.Clone(p.Tables)
	for i := range fed.Tables {
		t := &fed.Tables[i]
		if t.Format == "mmdb" {
			t.Key = []string{"network"}
		}
		t.Topic, t.File, t.Follow, t.SQL, t.HTTP, t.OnDemand, t.Format = t.Name, "", false, nil, nil, nil, ""
	}
	e, err := newTrial(&fed, options)
	if err != nil {
		return nil, err
	}
	return sandbox.New(p, e.sandboxConfig(layout), func(number int, log source.Source, rejecter feed.Rejecter) (*feed.Feed, error) {
		return feed.NewLog(feed.Config{
			Use: e.chain.Env.Tables[number], Source: log,
			Workers: 1, Log: e.options.Log, Warner: e.chain.Env.Warner,
		}, rejecter)
	})
}

func (e *Engine) sandboxConfig(layout sandbox.Layout) sandbox.Config {
	cfg := sandbox.Config{Layout: layout, Chain: e.chain, Inputs: e.inputs}
	for _, cut := range e.cuts() {
		cfg.Cuts = append(cfg.Cuts, sandbox.Cut{Link: cut.Link, When: cut.When})
	}
	return cfg
}
