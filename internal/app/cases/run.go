package cases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
)

// Failure is one way in which a case went wrong. Its text may have several lines.
type Failure struct {
	Place event.Place
	Text  string
}

// player is a case being run.
type player struct {
	*Case
	pipeline *config.Pipeline
	box      *sandbox.Sandbox
	stop     error // what has stopped the run, until fails accounts for it
	failures []Failure
}

// Run plays a case up to its first action that fails. An error says that the
// pipeline cannot be run at all.
func (s *Suite) Run(ctx context.Context, c *Case, options plan.Options) (_ []Failure, err error) {
	p := &player{Case: c, pipeline: s.Pipeline}
	layout := c.layout
	layout.ShowRecords = true
	stubbed, err := inspect.WithoutCalls(s.Pipeline, c.calls)
	if err != nil {
		return []Failure{{Place: c.Place, Text: err.Error()}}, nil //nolint:nilerr // The case is what is wrong.
	}
	p.box, err = inspect.Sandbox(stubbed, options, layout)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.box.Close(), ctx.Err()) }()
	p.claimTables()
	for i, a := range c.actions {
		later := c.actions[i+1:]
		err := p.do(ctx, a, !config.Live(s.Pipeline) && !slices.ContainsFunc(later, action.feeds))
		if err != nil && p.stop == nil && slices.ContainsFunc(later, func(a action) bool { return a.verb == "fails" }) {
			p.stop = err
		} else if err != nil {
			p.failf(a.place, "%v", err)
		}
		if p.failures != nil || ctx.Err() != nil {
			return p.failures, nil
		}
	}
	last := c.actions[len(c.actions)-1]
	if slices.ContainsFunc(c.actions, func(a action) bool { return a.verb == "expect" }) {
		if err := p.expect(ctx, action{place: last.place}); err != nil {
			p.failf(last.place, "%v", err)
		}
	}
	return p.failures, nil
}

// claimTables keeps the files of the tables that the case gives rows, at any point, from being read.
func (p *player) claimTables() {
	for _, a := range p.actions {
		for _, g := range a.groups {
			if a.verb == "rows" {
				_ = p.box.Put(g.name) // the action itself reports a wrong name
			}
		}
	}
}

func (p *player) failf(place event.Place, format string, args ...any) {
	p.failures = append(p.failures, Failure{place, fmt.Sprintf(format, args...)})
}

// feeds reports whether an action needs the input to be open.
func (a action) feeds() bool { return a.verb == "events" || a.verb == "advance" || a.verb == "end" }

// do takes whether a finite pipeline has had all its input.
func (p *player) do(ctx context.Context, a action, spent bool) error {
	if a.verb != "rows" && a.verb != "delete" && a.verb != "history" {
		if err := p.box.Start(); err != nil {
			return err
		}
	}
	switch a.verb {
	case "advance":
		return p.box.Advance(a.duration)
	case "crash":
		return errors.Join(p.box.Crash(), p.box.Run())
	case "end":
		return p.box.End()
	case "expect":
		if spent {
			if err := p.box.End(); err != nil {
				return err
			}
		}
		return p.expect(ctx, a)
	case "parked":
		parked := p.box.Parked()
		if parked != int64(a.count) {
			p.failf(a.place, "parked: expected %d, got %d", a.count, parked)
		}
	case "fails":
		if p.stop == nil {
			p.failf(a.place, "expected the run to fail with %q, and it has not failed", a.text)
		} else if !strings.Contains(p.stop.Error(), a.text) {
			p.failf(a.place, "expected the run to fail with %q, and it failed with: %v", a.text, p.stop)
		}
		p.stop = nil
	}
	for _, g := range a.groups {
		if err := p.apply(ctx, a.verb, g); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) apply(ctx context.Context, verb string, g group) error {
	records, err := g.read(ctx, p.sourceOf(verb, g.name))
	if err != nil {
		return err
	}
	switch verb {
	case "rows":
		return p.box.Put(g.name, records...)
	case "history":
		return p.box.History(g.name, records...)
	case "events":
		return p.box.Send(g.name, records...)
	case "state":
		return p.checkState(g)
	}
	for _, key := range g.keys {
		if err := p.box.Delete(g.name, 0, g.place, key...); err != nil {
			return err
		}
	}
	return nil
}

// sourceOf returns the settings by which a file that stands in for a source is read.
func (p *player) sourceOf(verb, name string) config.Source {
	input, err := sandbox.FindInput(p.pipeline, name)
	if err == nil && verb == "events" {
		return p.pipeline.Inputs[input].Source
	}
	table, err := sandbox.FindTable(p.pipeline, name)
	if err == nil && verb == "rows" {
		return p.pipeline.Tables[table].Source
	}
	_, history, err := p.box.FindHistory(name)
	if err == nil && verb == "history" {
		return *history
	}
	return config.Source{}
}

// read returns the group's records, from its file if it has one.
func (g group) read(ctx context.Context, like config.Source) ([]sandbox.Record, error) {
	if g.file == "" {
		return g.records, nil
	}
	return sandbox.ReadAll(ctx, file.NewSource(config.Redirect(like, g.file), file.Options{Once: true}))
}
