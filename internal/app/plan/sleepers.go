package plan

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/rules"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// A step of rules with no key, keep or history needs state only once a rule remembers, which may be
// at any time. In one task it is an operator.Sleeper. On Kafka that would give plain rules
// a stage, so there it stands by without state, until Wake.

// sleeperAt returns the step of a link if it is one of those.
func (p *Plan) sleeperAt(link int) *rules.Rules {
	settings := p.Pipeline.Steps[link].Rules
	if settings == nil || config.AlwaysRemembers(settings) {
		return nil
	}
	return rules.Of(p.Chain.Links[link].Step)
}

func (p *Plan) placeSleepers() {
	for i := range p.Chain.Links {
		step := p.sleeperAt(i)
		if step == nil {
			continue
		}
		link := &p.Chain.Links[i]
		if obstacle := p.obstacleTo(i); obstacle != "" {
			step.Forbid(obstacle)
			link.Step = step
		} else if p.OnKafka() {
			link.Step = step.StandBy(link.ID)
			p.standby = append(p.standby, i)
		}
	}
}

// obstacleTo says why a step can never have state, or returns "".
func (p *Plan) obstacleTo(link int) string {
	if config.Corrects(p.Pipeline) {
		return "an input has correct, and a rule that remembers would count each revision of its events"
	}
	for i, other := range p.Chain.Links {
		hasFirstClaim := i < link || p.sleeperAt(i) == nil
		switch {
		case other.ID == p.Chain.Links[link].ID && hasFirstClaim:
			return "another step is known as " + other.ID + " too; give this one a name"
		case other.Retimes && (i > link || other.Branch != ""):
			return "_time is set after it; set _time before the rules"
		}
	}
	return ""
}

// ForbidSleepers has the steps that need no state so far refuse the rules that would.
func (p *Plan) ForbidSleepers(reason string) {
	for i := range p.Chain.Links {
		if step := p.sleeperAt(i); step != nil {
			step.Forbid(reason)
			p.Chain.Links[i].Step = step
		}
	}
}

// Standby returns the IDs of the steps that Wake can give a stage.
func (p *Plan) Standby() (ids []string) {
	for _, link := range p.standby {
		ids = append(ids, p.Chain.Links[link].ID)
	}
	return ids
}

// Wake gives a step state and a stage, while no task runs. It reports whether the step stood by.
func (p *Plan) Wake(id string) bool {
	at := slices.Index(p.Standby(), id)
	if at < 0 {
		return false
	}
	link := p.standby[at]
	p.Chain.Links[link].Step = p.sleeperAt(link).Wake()
	p.standby = slices.Delete(p.standby, at, at+1)
	return true
}

// SettleStandby follows the load of the tables. It returns an *operator.StageError if a step
// that stands by has rules that remember. From then on no rule may bring about a stage that
// would take a later step away from its state, or from its senders.
func (p *Plan) SettleStandby() error {
	for _, link := range p.standby {
		if p.sleeperAt(link).Remembers() {
			return &operator.StageError{ID: p.Chain.Links[link].ID}
		}
	}
	for _, link := range p.standby {
		if slices.ContainsFunc(p.Chain.Links[link+1:], isTiedToTasks) {
			p.sleeperAt(link).Forbid("that would move the later steps to other tasks while they run; set keep on the step, and start again")
		}
	}
	return nil
}

func isTiedToTasks(link task.Link) bool {
	_, keyed := link.Step.(operator.Keyed)
	return keyed || isStateful(link)
}

// RulesRemember reports whether a step of rules needs state, with the rules that it has now.
func (p *Plan) RulesRemember() bool {
	return slices.ContainsFunc(p.Chain.Links, func(link task.Link) bool {
		step := rules.Of(link.Step)
		return step != nil && step.Remembers()
	})
}
