package operator

import (
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table"
)

// MergeInto is the value of into that merges a step's result into the event.
const MergeInto = "."

const missField = "_miss"

type missAction uint8

const (
	keepMiss missAction = iota
	dropMiss
	failMiss
	routeMiss
)

// MissPolicy is what a step does with an event for which its table has nothing.
type MissPolicy struct {
	// Reasons is the field that holds every step's reason, or nil if they are left out.
	Reasons *event.Path

	action missAction
	output int
	own    *event.Path // this step's entry in Reasons
	texts  [table.ReasonCount][]byte
}

// NewMissPolicy takes a step's settings of these names.
func (env *Env) NewMissPolicy(onMiss, into, tableName string) MissPolicy {
	var m MissPolicy
	switch onMiss {
	case "keep":
	case "drop":
		m.action = dropMiss
	case "fail":
		m.action = failMiss
	default:
		m.action = routeMiss
		m.output = env.Output(onMiss)
	}
	if env.Pipeline.OmitReasons {
		return m
	}
	if into == MergeInto {
		into = tableName
	}
	m.Reasons = env.Layout.Field(missField)
	m.own = env.Layout.Field(missField, into)
	for reason := range table.ReasonCount {
		m.texts[reason] = event.AppendString(nil, reason.String())
	}
	return m
}

// Note records why the event missed. A hit clears what an earlier attempt left.
func (m *MissPolicy) Note(e *event.Event, reason table.Reason) error {
	switch {
	case m.Reasons == nil:
	case reason != table.Hit:
		return e.Set(m.own, m.texts[reason])
	case e.Get(m.Reasons) != nil && e.Get(m.own) != nil:
		e.Remove(m.own)
		if string(e.Get(m.Reasons)) == "{}" {
			e.Remove(m.Reasons)
		}
	}
	return nil
}

// NoteText is Note for a miss that has no table.
func (m *MissPolicy) NoteText(e *event.Event, reason string) error {
	if m.Reasons == nil {
		return nil
	}
	return e.Set(m.own, event.AppendString(nil, reason))
}

// Decide gives an event that missed its fate, unless that is to fail, which is
// for the caller to explain.
func (m *MissPolicy) Decide(e *event.Event) (fails bool) {
	switch m.action {
	case dropMiss:
		e.Fate = event.Dropped
	case routeMiss:
		e.Route(m.output)
	}
	return m.action == failMiss
}

// NoteShape does to a shape what Note does to an event.
func (m *MissPolicy) NoteShape(events *shape.Shape) {
	if m.own != nil {
		events.At(m.own.String())
	}
}

// Reshape follows the events that miss.
func (m *MissPolicy) Reshape(shapes *scope.Scope) {
	switch m.action {
	case keepMiss:
		m.NoteShape(shapes.Events)
	case routeMiss:
		shapes.Outputs[m.output].Merge(shapes.Events)
		m.NoteShape(shapes.Outputs[m.output])
	}
}
