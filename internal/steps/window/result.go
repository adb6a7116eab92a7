package window

import (
	"bytes"
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// result is what has been emitted for a window. The zero value says that nothing has.
//
// A window is known downstream by its key and its start. Each final result for those
// has the next revision, and later steps count the last one only.
type result struct {
	span
	status status
	// previewed says that an early result has been emitted since the rest.
	previewed bool
	finals    uint64 // how many final results there have been
	label     label
	members   []byte // the aggregates
	partial   []byte // the summaries of a tumbling window's events, or of a sliding one's that were inline
}

type status uint8

const (
	absent    status = iota // nothing stands: there was no result, or it has been deleted
	early                   // only an early result has been emitted
	counted                 // a final result stands
	retracted               // it stands in the outputs, but later steps no longer count it
)

// publish emits a window's final result, unless r says that just this one stands, and updates r.
func (m *emitter) publish(r *result, w span, l label, members []byte) {
	unchanged := r.status == counted && !r.previewed && r.span == w && bytes.Equal(r.members, members)
	if unchanged {
		return
	}
	m.makeWay(r, w)
	m.retract(r)
	r.replace(counted, w, l, members)
	r.finals++
	m.send(r, event.Insert)
}

// publishEarly emits an early result, and updates r. A final one that stands stays in r,
// since that is what later steps have counted.
func (m *emitter) publishEarly(r *result, w span, l label, members []byte) {
	m.makeWay(r, w)
	if r.status == absent || r.status == early {
		r.replace(early, w, l, members)
	} else {
		r.previewed = true
	}
	m.send(&result{span: w, status: early, label: r.label, members: members}, event.Provisional)
}

func (r *result) replace(s status, w span, l label, members []byte) {
	if r.status == absent {
		r.label = l // a key keeps its spelling from one revision to the next
	}
	r.status = s
	r.span = w
	r.members = members
	r.previewed = false
}

// makeWay deletes a result whose window has come to start at another time.
func (m *emitter) makeWay(r *result, w span) {
	if r.start != w.start {
		m.withdraw(r)
		*r = result{}
	}
}

// retract takes a result out of the state of later steps.
func (m *emitter) retract(r *result) {
	if r.status != counted {
		return
	}
	if m.step.reviser.Retracts {
		m.send(r, event.Retraction)
	}
	r.status = retracted
}

// withdraw takes a result back from later steps and from the outputs.
func (m *emitter) withdraw(r *result) {
	if r.status == absent {
		return
	}
	m.retract(r)
	m.sendDeletion(r)
	r.status = absent
	r.members = nil
}

// label is what a window's results have of its first event: the key's fields as the members
// of an object and then, unless the event is of the first input, a zero byte and its input.
type label []byte

func (l label) cut() (fields, input []byte) {
	fields, input, _ = bytes.Cut(l, []byte{0})
	return fields, input
}

const previewedBit = 0x80

func (r *result) appendStored(dst []byte) []byte {
	flags := byte(r.status)
	if r.previewed {
		flags |= previewedBit
	}
	dst = appendRow(append(dst, flags), r.start, r.end)
	dst = binary.AppendUvarint(dst, r.finals)
	dst = wire.AppendField(dst, r.label)
	dst = wire.AppendField(dst, r.members)
	return append(dst, r.partial...)
}

// readResult returns a copy of a stored result, which is valid until the next.
func (in *instance) readResult(stored []byte) (r result) {
	if len(stored) == 0 {
		return r
	}
	in.recalled = append(in.recalled[:0], stored...)
	r.status = status(stored[0] &^ previewedBit)
	r.previewed = stored[0]&previewedBit != 0
	rest := cutRow(in.recalled[1:], &r.start, &r.end)
	r.finals, rest = wire.CutUvarint(rest)
	r.label, rest = wire.CutField(rest)
	r.members, r.partial = wire.CutField(rest)
	return r
}
