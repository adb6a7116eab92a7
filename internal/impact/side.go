package impact

import (
	"slices"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/sandbox"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/table"
)

// side is the pipeline with the present tables, or with the candidates.
type side struct {
	*sandbox.Driver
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
	s, chain := &side{fired: map[ruleID]bool{}}, *cfg.Chain
	chain.Links = slices.Clone(chain.Links)
	for i := range chain.Links {
		if settings := &chain.Env.Pipeline.Steps[i]; settings.Rules != nil {
			chain.Links[i].Step = watchedRules{chain.Links[i].Step, event.ParsePath(settings.Rules.Into), i, s}
		}
	}
	cfg.Chain = &chain
	s.Driver = sandbox.NewDriver(cfg)
	return s
}

// watchedRules notes which rules fire, also on the events that they drop.
type watchedRules struct {
	step.Step
	into *event.Path
	link int
	side *side
}

func (w watchedRules) Apply(tables *step.Tables, events []*event.Event) {
	w.Step.Apply(tables, events)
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
	fired, s.fired = s.fired, map[ruleID]bool{}
	return results, fired
}

// row returns a rule as its table has it, or nil.
func (s *side) row(rule ruleID) []byte {
	env := s.Chain.Env
	use, tables := env.Table(env.Pipeline.Steps[rule.link].Rules.Table), env.NewTables()
	s.Tables.Pin(tables)
	key, _ := event.AppendKey(nil, event.AppendString(nil, rule.id), use.Normalize) // text is always a key
	query := []table.Query{{Key: key, At: event.MaxTime}}
	_ = tables.Views[use.Number].Lookup(0, query, new(event.Arena)) // without its row, a rule is only not labelled
	return query[0].Row
}

// rules returns those that the tables have.
func (s *side) rules() (all []ruleID) {
	env := s.Chain.Env
	for link, settings := range env.Pipeline.Steps {
		if settings.Rules == nil {
			continue
		}
		if rows, _ := s.Tables[env.Table(settings.Rules.Table).Number].Browse(); rows != nil {
			for row, err := range rows {
				if id := event.Member(row.JSON, "id"); err == nil && id != nil {
					all = append(all, ruleID{link, string(event.Text(id))})
				}
			}
		}
	}
	return all
}
