package explain

import (
	"fmt"
	"time"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/table/near"
)

// Parked follows an event that a link has kept back, from that link on. The
// steps before it are in the stored event already. It takes what Question.Answer does.
func Parked(p *plan.Plan, tables load.Set, link int, stored []byte) (*Explanation, error) {
	t := &tracer{Config: configOf(p, tables, RunEffort, event.TimeOf(time.Now())), pipeline: p.Pipeline}
	t.watchLookups()
	e := event.NewBatch(p.Chain.Env.Layout).Add()
	if err := new(event.Restorer).Restore(e, stored); err != nil {
		return nil, err
	}
	t.Input = e.Input
	t.Event = e.AppendJSON(nil)
	note := fmt.Sprintf("It was read at %s, and is shown as it reached %s.", e.Place, p.Chain.Links[link].Name)
	t.Steps = []Step{{Step: readStep, Kind: "input", Emitted: 1, Notes: []string{note}}}
	explanation, err := t.follow([]*event.Event{e}, link)
	return redacted(p, explanation, err)
}

// keyExplainer is a step that can say why a key has no row.
type keyExplainer interface {
	ExplainKey(tables []near.Table, way int, parts []string) (lookup report.Lookup, ok bool, err error)
}

// Key looks up a key as a link's join would, and finds those that it may have meant.
func Key(p *plan.Plan, tables load.Set, link, way int, parts []string) (lookup report.Lookup, err error) {
	join, ok := p.Chain.Links[link].Step.(keyExplainer)
	if ok {
		lookup, ok, err = join.ExplainKey(nearTables(p, tables, RunEffort), way, parts)
	}
	if !ok {
		return lookup, &QuestionError{fmt.Errorf("step %s looks up no such key; give key once for each part", p.Chain.Links[link].Name)}
	}
	return lookup, p.RedactError(err)
}
