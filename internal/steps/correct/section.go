package correct

import (
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// evaluator takes events through the section, one at a time, and notes what each looks up.
type evaluator struct {
	*Step
	tables    *catalog.Tables // its views are the recorders
	recorders []recorder
	trail     trail

	// draft is the record of the last event, as far as no state is needed to make it.
	draft record
	id    []byte
	texts []byte // behind the draft's events
	group []*event.Event
}

func (s *Step) newEvaluator() *evaluator {
	v := &evaluator{Step: s, tables: s.env.NewTables(), recorders: make([]recorder, len(s.env.Tables))}
	for i := range v.recorders {
		v.recorders[i] = recorder{ways: &s.ways.byTable[i], trail: &v.trail}
		v.tables.Views[i] = &v.recorders[i]
	}
	return v
}

func (v *evaluator) pin(tables *catalog.Tables) {
	for i, view := range tables.Views {
		v.recorders[i].View = view
	}
	copy(v.tables.CurrentAsOf, tables.CurrentAsOf)
}

// unpin lets go of rows that a reload may replace.
func (v *evaluator) unpin() {
	for i := range v.recorders {
		v.recorders[i].View = nil
	}
}

// hold is Apply for one event, whose id is in v.id.
func (v *evaluator) hold(e *event.Event) {
	if v.isDelete(e) {
		e.Fate = event.Held
		e.Note = e.Arena().Keep(event.AppendSized(e.Arena().Tail(), v.id))
		return
	}
	end := e.Next()
	if v.evaluate(e.Fork(), 0) != nil {
		e.Fate = event.Dropped // a fork has the failure, which stops the run
		return
	}
	for made := e.Next(); made != end; made = made.Next() {
		if v.draft.gate != noGate || made.Fate == event.Active {
			made.Fate = event.Dropped
		}
	}
	e.Fate = event.Held
	e.Note = e.Arena().Keep(v.draft.appendTo(event.AppendSized(e.Arena().Tail(), v.id)))
}

// evaluate takes an event through the section, and makes the draft. The gates before the
// given one are open. Its error is no fault of the event's.
func (v *evaluator) evaluate(e *event.Event, firstGate int) error {
	v.trail.reset()
	v.texts = v.texts[:0]
	v.draft = record{source: v.store(e), gate: noGate, expires: event.NoTime, results: v.draft.results[:0]}
	end := e.Next()
	for link := 1; link < len(v.chain.Links) && v.draft.gate == noGate; link++ {
		if v.chain.Links[link].Corrected {
			v.pass(link, e, end, firstGate)
		}
	}
	v.draft.lookups = v.trail.lookups
	for made := e; made != end; made = made.Next() {
		if err := v.conclude(made); err != nil {
			return err
		}
	}
	if v.draft.gate != noGate {
		v.draft.results = v.draft.results[:0]
	}
	return nil
}

// pass takes the events from first up to end through one link.
func (v *evaluator) pass(index int, first, end *event.Event, firstGate int) {
	link := &v.chain.Links[index]
	v.group = v.group[:0]
	for e := first; e != end; e = e.Next() {
		if e.Fate == event.Active && e.Branch == link.Branch && v.selects(index, e) {
			v.group = append(v.group, e)
		}
	}
	if len(v.group) == 0 {
		return
	}
	if patient, ok := link.Step.(operator.Patient); ok {
		v.draft.gate = v.passGates(index, patient, firstGate)
	} else {
		link.Step.Apply(v.tables, v.group)
	}
	for e := first; v.chain.Branches && e != end; e = e.Next() {
		v.chain.Enter(e)
	}
}

func (v *evaluator) selects(index int, e *event.Event) bool {
	link := &v.chain.Links[index]
	e.Step = index
	if link.Watch.Active() {
		link.Watch.See(e)
	}
	if link.When == nil {
		return true
	}
	applies, err := link.When.Bool(e, v.tables.Lookup)
	if err != nil {
		e.Fail(fmt.Errorf("when: %w", err))
	}
	return applies && err == nil
}

// conclude adds to the draft an event that has come to the end of the section.
func (v *evaluator) conclude(e *event.Event) error {
	if e.Fate == event.Active && !slices.Contains(v.onward, e.Branch) {
		e.Route(v.chain.DefaultOutput)
	}
	var made result
	switch e.Fate {
	case event.Active:
		made = result{fate: onward, place: []byte(e.Branch)}
	case event.Routed:
		made = result{fate: written, place: v.outputs[e.Output].name}
	case event.Failed:
		name := v.chain.Links[e.Step].Name
		e.Step = 0
		e.Err = &task.LinkError{Name: name, Err: e.Err}
		if _, fatal := errors.AsType[*event.FatalError](e.Err); fatal {
			return fmt.Errorf("%s: %s: %w", e.Place, name, e.Err)
		}
		made = result{fate: failed, place: append(event.AppendSized(nil, name), e.Err.Error()...)}
	default:
		return nil
	}
	made.event = v.store(e)
	v.draft.results = append(v.draft.results, made)
	return nil
}

// store leaves out where an event is on its way, so that a result starts as its source does.
func (v *evaluator) store(e *event.Event) []byte {
	branch, watermark, newest := e.Branch, e.Watermark, e.Newest
	e.Branch, e.Watermark, e.Newest = "", event.NoTime, event.NoTime
	start := len(v.texts)
	v.texts = e.AppendStored(v.texts)
	e.Branch, e.Watermark, e.Newest = branch, watermark, newest
	return v.texts[start:]
}
