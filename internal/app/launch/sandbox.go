package launch

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/load"
)

// Sandbox returns a pipeline that reads no source, and takes rows and events from
// the caller. Every table acts as a topic would.
func Sandbox(p *config.Pipeline, options Options, layout sandbox.Layout) (*sandbox.Sandbox, error) {
	fed := *p
	fed.Tables = slices.Clone(p.Tables)
	for i := range fed.Tables {
		t := &fed.Tables[i]
		if t.Format == "mmdb" {
			t.Key = []string{"network"}
		}
		t.Topic = t.Name
		t.File = ""
		t.Follow = false
		t.SQL = nil
		t.HTTP = nil
		t.OnDemand = nil
		t.Format = ""
	}
	e, err := newTrial(&fed, options)
	if err != nil {
		return nil, err
	}
	open := func(number int, log source.Source, clock func() event.Time, rejecter load.Rejecter) (*load.Feed, error) {
		return load.NewLog(load.Config{
			Use: e.chain.Env.Tables[number], Source: log, Storage: table.Config{Clock: clock},
			Workers: 1, Log: e.options.Log, Warner: e.chain.Env.Warner,
		}, rejecter)
	}
	return sandbox.New(p, e.sandboxConfig(layout), open, tableFiles{e, p})
}

// tableFiles implements sandbox.Files.
type tableFiles struct {
	engine  *Engine
	written *config.Pipeline
}

func (f tableFiles) Rows(number int) source.Source { return f.open(number) }

func (f tableFiles) Database(number int) *load.Feed {
	return load.NewMaxMind(f.engine.chain.Env.Tables[number], f.open(number), fileCadence, f.engine.options.Log)
}

func (f tableFiles) open(number int) *file.Source {
	src, written := f.engine.pipeline.Tables[number].Source, &f.written.Tables[number]
	src.Topic, src.File, src.Format = "", written.File, written.Format
	return file.NewSource(src, file.Options{Whole: true, Once: true})
}

func (e *Engine) sandboxConfig(layout sandbox.Layout) sandbox.Config {
	cfg := sandbox.Config{Layout: layout, Chain: e.chain, Inputs: e.inputs}
	for _, cut := range e.cuts() {
		cfg.Cuts = append(cfg.Cuts, sandbox.Cut{Link: cut.Link, When: cut.When})
	}
	return cfg
}
