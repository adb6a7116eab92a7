package impact

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/steps/rules"
)

// side is the pipeline with the present tables, or with the candidates.
type side struct {
	*sandbox.Cluster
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
	for i, link := range cfg.Chain.Links {
		if step := rules.Of(link.Step); step != nil {
			step.Watch(func(id []byte) { s.fired[ruleID{i, string(event.Text(id))}] = true })
		}
	}
	s.Cluster = sandbox.NewCluster(cfg)
	return s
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
	for i, link := range s.Chain.Links {
		step := rules.Of(link.Step)
		if step == nil {
			continue
		}
		for id, meaning := range step.Meanings(tables) {
			all[ruleID{i, id}] = meaning
		}
	}
	return all
}
