package inspect

import (
	"slices"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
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
func Sandbox(p *config.Pipeline, options plan.Options, layout sandbox.Layout) (*sandbox.Sandbox, error) {
	fed := *p
	fed.Tables = slices.Clone(p.Tables)
	for i := range fed.Tables {
		t := &fed.Tables[i]
		if t.Format == "mmdb" {
			t.Key = []string{"network"}
		}
		t.Source = config.Redirect(t.Source, "") // which forgets where the rows are
		t.Topic = t.Name
		t.Format = ""
		t.OnDemand = nil
	}
	compiled, err := plan.CompileLocal(&fed, options)
	if err != nil {
		return nil, err
	}
	open := func(number int, log source.Source, clock func() event.Time, rejecter load.Rejecter) (*load.Feed, error) {
		return load.NewLog(load.Config{
			Use: compiled.Chain.Env.Tables[number], Source: log, Storage: table.Config{Clock: clock},
			Workers: 1, Log: compiled.Log, Warner: compiled.Chain.Env.Warner,
		}, rejecter)
	}
	return sandbox.New(p, sandboxConfig(compiled, layout), open, tableFiles{compiled, p})
}

func sandboxConfig(p *plan.Plan, layout sandbox.Layout) sandbox.Config {
	return sandbox.Config{Layout: layout, Chain: p.Chain, Inputs: p.Inputs, Cuts: p.Cuts()}
}

// tableFiles implements sandbox.Files.
type tableFiles struct {
	plan    *plan.Plan
	written *config.Pipeline
}

func (f tableFiles) Rows(number int) source.Source { return f.open(number) }

func (f tableFiles) Database(number int) *load.Feed {
	return load.NewMaxMind(f.plan.Chain.Env.Tables[number], f.open(number), connectors.CadenceOf(&f.written.Tables[number]), f.plan.Log)
}

func (f tableFiles) open(number int) *file.Source {
	written := &f.written.Tables[number]
	src := f.plan.Pipeline.Tables[number].Source
	src.Topic = ""
	src.File = written.File
	src.Format = written.Format
	return file.NewSource(src, file.Options{Whole: true, Once: true})
}
