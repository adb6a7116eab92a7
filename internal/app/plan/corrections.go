package plan

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/correct"
)

// coverCorrections shows the step that keeps events the links that it takes them through.
func (p *Plan) coverCorrections() {
	if config.Corrects(p.Pipeline) {
		keeps := func(s *config.Step, field string) bool { return kindOf(s).keeps(s, field) }
		p.Chain.Links[0].Step.(*correct.Step).Cover(p.Chain, keeps)
	}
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
