package join

import (
	"fmt"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/shape"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/step"
	"example.com/garnish/internal/table"
)

const missField = "_miss"

type missAction uint8

const (
	keepMiss missAction = iota
	dropMiss
	failMiss
	routeMiss
)

// missPolicy is what a join does with an event that found no row.
type missPolicy struct {
	action missAction
	output int

	all, own *event.Path // _miss, and this join's entry in it; nil for no reasons
	reasons  [table.ReasonCount][]byte
}

func newMissPolicy(cfg *spec.Join, env *step.Env) missPolicy {
	var m missPolicy
	switch cfg.OnMiss {
	case "keep":
	case "drop":
		m.action = dropMiss
	case "fail":
		m.action = failMiss
	default:
		m.action, m.output = routeMiss, env.Output(cfg.OnMiss)
	}
	if env.Pipeline.OmitReasons {
		return m
	}
	label := cfg.Into
	if label == mergeInto {
		label = cfg.Table
	}
	m.all, m.own = env.Layout.Field(missField), env.Layout.Field(missField, label)
	for reason := range table.ReasonCount {
		m.reasons[reason] = event.AppendString(nil, reason.String())
	}
	return m
}

// note records why the event missed. A hit clears what an earlier attempt left.
func (m *missPolicy) note(e *event.Event, reason table.Reason) error {
	switch {
	case m.all == nil:
	case reason != table.Hit:
		return e.Set(m.own, m.reasons[reason])
	case e.Get(m.all) != nil && e.Get(m.own) != nil:
		if e.Remove(m.own); string(e.Get(m.all)) == "{}" {
			e.Remove(m.all)
		}
	}
	return nil
}

func (m *missPolicy) reshape(events *shape.Shape) {
	if m.own != nil {
		events.At(m.own.String())
	}
}

func (j *Join) decideMiss(e *event.Event, a *answer) {
	switch j.miss.action {
	case dropMiss:
		e.Fate = event.Dropped
	case routeMiss:
		e.Route(j.miss.output)
	case failMiss:
		key := "an event with no key"
		if a.reason != table.NoKey {
			key = fmt.Sprintf("key %q", event.KeyString(a.key, a.keyParts))
		}
		e.Fail(fmt.Errorf("table %s has no row for %s (%s), and on_miss is fail", j.table.Spec.Name, key, a.reason))
	}
}
