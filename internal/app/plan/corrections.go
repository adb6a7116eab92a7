package plan

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/correct"
)

// coverCorrections shows the step that keeps events the links that it takes them through.
func (p *Plan) coverCorrections() error {
	if !config.Corrects(p.Pipeline) {
		return nil
	}
	keeps := func(s *config.Step, field string) bool { return kindOf(s).keeps(s, field) }
	keeper := p.Chain.Links[0].Step.(*correct.Step)
	keeper.Cover(p.Chain, keeps)
	if race, found := keeper.FirstRace(keeps); found && p.OnKafka() {
		return config.Problems{config.Problemf(p.Pipeline, config.StepPath(p.Pipeline, race.Step),
			"a correction can change %s, which is in this step's key, and on Kafka the old result's deletion could then overtake the new result; "+
				"use a key that no table changes, follow the step with a window, or set runner: local", race.Field)}
	}
	return nil
}

// joinShards has each instance hold whole the sharded tables that corrected events are joined
// with. An event's revisions are in order because one task makes them all, whichever rows it needs.
func (p *Plan) joinShards() {
	for i, step := range p.Pipeline.Steps {
		if step.Join == nil || !config.IsCorrected(p.Pipeline, i) {
			continue
		}
		at := slices.IndexFunc(p.Pipeline.Tables, func(t config.Table) bool { return t.Name == step.Join.Table })
		t := &p.Pipeline.Tables[at]
		if t.Sharded && p.OnKafka() {
			p.Log.Warn("a sharded table that corrected events are joined with is held whole by each instance, on disk where memory is short", "table", t.Name)
		}
		t.Sharded = false
	}
}
