package impact

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/steps/rules"
	"example.com/garnish/internal/table/catalog"
)

// side is the pipeline with the present tables, or with the candidates.
type side struct {
	*sandbox.Cluster
	rules []watchedRules
	fired map[ruleID]bool // since the last outcome
}

type ruleID struct {
	link int
	id   string
}

// result is an event that has left.
type result struct {
	output int
	json   []byte
}

func newSide(cfg sandbox.Config) *side {
	s := &side{fired: map[ruleID]bool{}}
	chain := *cfg.Chain
	chain.Links = slices.Clone(chain.Links)
	for i := range chain.Links {
		if step, ok := chain.Links[i].Step.(*rules.Rules); ok {
			watched := watchedRules{step, event.ParsePath(chain.Env.Pipeline.Steps[i].Rules.Into), i, s}
			chain.Links[i].Step = watched
			s.rules = append(s.rules, watched)
		}
	}
	cfg.Chain = &chain
	s.Cluster = sandbox.NewCluster(cfg)
	return s
}

// watchedRules notes which rules fire, also on the events that they drop.
type watchedRules struct {
	*rules.Rules
	into *event.Path
	link int
	side *side
}

func (w watchedRules) Apply(tables *catalog.Tables, events []*event.Event) {
	w.Rules.Apply(tables, events)
	for _, e := range events {
		if e.Fate == event.Failed {
			continue
		}
		for id := range event.Elements(w.into.In(e.JSON())) {
			w.side.fired[ruleID{w.link, string(event.Text(id))}] = true
		}
	}
}

// outcome returns what has left since the last call, and the rules that fired.
func (s *side) outcome() (results []result, fired map[ruleID]bool) {
	for output := range s.Chain.Env.Pipeline.Outputs {
		for _, json := range s.Take(output) {
			results = append(results, result{output, json})
		}
	}
	fired = s.fired
	s.fired = map[ruleID]bool{}
	return results, fired
}

// meanings returns a digest of what each rule in the tables means.
func (s *side) meanings() map[ruleID]string {
	all := map[ruleID]string{}
	tables := s.Chain.Env.NewTables()
	s.Tables.Pin(tables)
	for _, w := range s.rules {
		for id, meaning := range w.Meanings(tables) {
			all[ruleID{w.link, id}] = meaning
		}
	}
	return all
}
