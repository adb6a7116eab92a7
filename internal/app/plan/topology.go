package plan

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/kafka/topology"
	"example.com/garnish/internal/task/operator"
)

// Topology returns the steps of the stages that Cuts makes.
func (p *Plan) Topology() topology.Topology {
	t := topology.Topology{Stages: []topology.Stage{{}}}
	var topics []string
	for _, in := range p.Pipeline.Inputs {
		topics = append(topics, in.Topic, in.TopicPattern)
		if in.Set != nil {
			t.Stages[0].Steps = append(t.Stages[0].Steps, topologyStep("set of input "+in.Name, config.Step{Set: in.Set}))
		}
	}
	slices.Sort(topics)
	t.Inputs = topology.Digest(slices.Compact(topics))
	cuts := p.Cuts()
	for i, link := range p.Chain.Links {
		if len(cuts) > 0 && cuts[0].Link == i {
			id := link.ID
			for slices.ContainsFunc(t.Stages, func(other topology.Stage) bool { return other.ID == id }) {
				id += "+" // steps without state may share an ID
			}
			t.Stages = append(t.Stages, topology.Stage{ID: id, Routing: p.routingOf(cuts[0])})
			cuts = cuts[1:]
		}
		step := topologyStep(link.Name, p.Pipeline.Steps[i])
		if isStateful(link) {
			step.State = link.ID
		}
		last := &t.Stages[len(t.Stages)-1]
		last.Steps = append(last.Steps, step)
	}
	return t
}

func topologyStep(name string, s config.Step) topology.Step {
	identity := []string{config.StepID(s)}
	if s.Name == "" {
		for _, assignment := range s.Set {
			identity = append(identity, assignment.Field)
		}
	}
	s.Name = "" // a step that is given a name is still the same
	waits := s.Hold != nil || s.Join != nil && s.Join.Wait != nil
	return topology.Step{Name: name, Waits: waits, Identity: topology.Digest(identity), Settings: topology.Digest(s)}
}

func (p *Plan) routingOf(cut exchange.Cut) string {
	link, by := p.Chain.Links[cut.Link], p.partitioningOf(cut.Link)
	when := ""
	if cut.When != nil {
		when = p.Pipeline.Steps[cut.Link].When
	}
	broadcasts := operator.BroadcasterOf(link.Step) != nil
	return topology.Digest(fmt.Sprintf("%q %d %q %q %t", by.fields, by.normalize, when, link.Branch, broadcasts))
}
