package correct

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task"
)

const opField = "_op"

var isTrue = []byte("true")

// evaluate takes a stored event through the section, and makes next of it.
func (k *keeper) evaluate(source []byte, firstGate int) error {
	e := k.scratch.Add()
	if err := k.restorer.Restore(e, source); err != nil {
		return err
	}
	v := k.evaluator
	v.pin(k.ctx.Tables)
	defer v.unpin()
	if err := v.evaluate(e, firstGate); err != nil {
		return err
	}
	results := k.next.results[:0]
	results = append(results, v.draft.results...)
	k.next = v.draft
	k.next.results = results
	k.next.expires = k.old.expires
	return nil
}

// reconsider takes the event that has been loaded through the section again, and emits what has changed.
func (k *keeper) reconsider(firstGate int, why cause, out *event.Batch) error {
	if err := k.evaluate(k.old.source, firstGate); err != nil {
		return err
	}
	switch {
	case k.next.gate != noGate && k.next.gate == k.old.gate:
		k.wait(k.old.since, k.old.deadline)
		return nil
	case k.next.gate != noGate:
		k.wait(k.ctx.Now, k.deadlineAt(k.next.gate, event.StoredTime(k.old.source)))
		return nil
	case k.old.gate == noGate && k.needsForgottenVersion():
		k.uncorrectable.Add(1)
		k.env.Warner.Warnf("uncorrectable", "an event cannot be corrected, since a table no longer has the version for its time; make the table's retain as long as the for of correct")
		return nil
	}
	head := out.Add()
	head.Fate = event.Dropped
	var err error
	if k.old.gate == noGate {
		err = k.revise(head, why)
	} else {
		err = k.replace(head, false)
	}
	k.save()
	return err
}

// needsForgottenVersion reports whether next has missed, where old did not, only because history has expired.
func (k *keeper) needsForgottenVersion() bool {
	for stored := range eachLookup(k.next.lookups) {
		if l, _ := readLookup(stored); l.answer == forgotten && !bytes.Contains(k.old.lookups, stored) {
			return true
		}
	}
	return false
}

// replace emits, behind head, what follows from next being a new event. If Apply has made
// next, its results that go no further are on their way already.
func (k *keeper) replace(head *event.Event, applied bool) error {
	if len(k.old.results) == 0 && applied && k.onward == nil {
		return nil
	}
	if err := k.compare(true); err != nil {
		return err
	}
	for i, made := range k.next.results {
		k.reviser.next[i].leaves = !applied || made.fate == onward
	}
	return k.emit(head, 0)
}

// revise emits, behind head, the difference between old and next, which are of one event.
func (k *keeper) revise(head *event.Event, why cause) error {
	if err := k.compare(false); err != nil {
		return err
	}
	leaves := func(c compared) bool { return c.leaves }
	if !slices.ContainsFunc(k.reviser.old, leaves) && !slices.ContainsFunc(k.reviser.next, leaves) {
		k.rechecked.Add(1)
		k.next.revision, k.next.cause = k.old.revision, k.old.cause
		return nil
	}
	k.revised.Add(1)
	k.next.revision = k.old.revision + 1
	k.next.cause = k.scratch.Arena.Keep(why.appendTo(k.scratch.Arena.Tail(), k.ctx.Now, &k.old))
	return k.emit(head, k.next.revision)
}

// emit puts deletions first, since a result may take the key of one. A branch's retractions come
// just before its new results, so that the task takes those for their replacements.
func (k *keeper) emit(head *event.Event, revision uint64) error {
	m := emitter{keeper: k, head: head, last: head}
	m.bound, m.err = k.boundBranches()
	for i := range k.old.results {
		if gone := &k.old.results[i]; k.reviser.old[i].leaves && gone.fate == written {
			m.delete(gone)
		}
	}
	for _, branch := range k.onward {
		goesOn := func(r *result) bool { return r.fate == onward && string(r.place) == branch }
		for i := range k.old.results {
			if gone := &k.old.results[i]; k.reviser.old[i].leaves && goesOn(gone) {
				m.send(gone, gone.revision).Change = event.Retraction
			}
		}
		m.sendNext(revision, goesOn)
	}
	m.sendNext(revision, func(r *result) bool { return r.fate == written })
	m.sendNext(revision, func(r *result) bool { return r.fate == failed })
	return m.err
}

// sendNext sends those of next's results that leave, and are picked.
func (m *emitter) sendNext(revision uint64, picks func(*result) bool) {
	for i := range m.next.results {
		if made := &m.next.results[i]; m.reviser.next[i].leaves && picks(made) {
			made.revision = revision
			m.send(made, revision)
		}
	}
}

// emitter adds events to a batch, one behind the other.
type emitter struct {
	*keeper
	head, last *event.Event
	bound      []bound // those in which the new result takes the old one's row
	err        error
}

func (m *emitter) send(made *result, revision uint64) *event.Event {
	e := m.last.Fork()
	m.last = e
	if err := m.restorer.Restore(e, made.event); err != nil {
		m.err = err
		return e
	}
	e.Settled = true
	e.Watermark, e.Newest = m.head.Watermark, m.head.Newest
	switch made.fate {
	case onward:
		e.Fate = event.Active
		e.Branch = string(made.place)
		m.markBound(e)
	case written:
		e.Route(m.outputNamed(made.place))
		e.Branch = m.env.Pipeline.Outputs[e.Output].Name // it has been through that output's steps
	case failed:
		name, message, _ := event.CutSized(made.place)
		e.Fate, e.Err = event.Failed, &task.LinkError{Name: string(name), Err: errors.New(string(message))}
		return e
	}
	if revision > 0 {
		m.set(e, m.revision, e.Arena().Keep(strconv.AppendUint(e.Arena().Tail(), revision, 10)))
	}
	return e
}

func (m *emitter) set(e *event.Event, field *event.Path, value []byte) {
	if err := e.Set(field, value); err != nil {
		e.Fail(err)
	}
}

// delete tells an output that a result is gone.
func (m *emitter) delete(gone *result) {
	revision := m.old.revision + 1
	if !m.found {
		revision = 0
	}
	e := m.send(gone, revision)
	if m.err != nil {
		return
	}
	m.deletions.Add(1)
	m.set(e, m.deleted, isTrue)
	setHidden(e, opField, `"d"`)
	if !m.outputs[e.Output].passesKeys || !m.hasIDForKey(e) {
		e.Change = event.Provisional // which no topic takes for the tombstone of a key that it only passes on
	}
}

// setHidden gives a hidden field, whose name needs no escapes, a value in JSON.
func setHidden(e *event.Event, field, value string) {
	object := append(append(e.Arena().Tail(), `{"`...), field...)
	object = append(append(object, `":`...), value...)
	for name, other := range event.Members(e.Hidden) {
		if !event.NameIs(name, field) {
			object = event.AppendMember(object, name, other)
		}
	}
	e.Hidden = e.Arena().Keep(append(object, '}'))
}
