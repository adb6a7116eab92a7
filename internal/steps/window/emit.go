package window

import (
	"slices"
	"strconv"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/task/operator"
)

// emitter makes events of results.
type emitter struct {
	step      *Window
	task      *operator.Context
	toTopic   bool          // some output is one, so results need a message
	keyFormat record.Format // see passedFormat

	// Results go into batch if it is set, and else after last.
	batch *event.Batch
	last  *event.Event

	firstInput string
	otherInput string // the last that a label named

	text, keyFields, labelText []byte
	bounds                     []byte // of boundsOf, as members; many windows in a row share them
	boundsOf                   span
}

func newEmitter(w *Window, ctx *operator.Context) emitter {
	toTopic := slices.ContainsFunc(w.env.Pipeline.Outputs, func(o config.Output) bool { return o.Topic != "" })
	return emitter{step: w, task: ctx, toTopic: toTopic, keyFormat: passedFormat(w), firstInput: w.env.Pipeline.Inputs[0].Name}
}

func (m *emitter) emitInto(batch *event.Batch) { m.batch = batch }

func (m *emitter) emitAfter(e *event.Event) {
	m.batch = nil
	m.last = e
}

// labelOf returns the label that an event gives a window. It is valid until the next call.
func (m *emitter) labelOf(e *event.Event) label {
	fields := m.fieldsOf(e)
	if e.Input == m.firstInput {
		return fields
	}
	m.labelText = append(append(append(m.labelText[:0], fields...), 0), e.Input...)
	return m.labelText
}

// inputNamed returns the input that a label names.
func (m *emitter) inputNamed(name []byte) string {
	if name == nil {
		return m.firstInput
	}
	if string(name) != m.otherInput {
		m.otherInput = string(name)
	}
	return m.otherInput
}

// fieldsOf returns an event's key fields as the members of an object, spelled and
// nested as the event has them.
func (m *emitter) fieldsOf(e *event.Event) []byte {
	object := m.keyFields[:0]
	object = append(object, '{')
	if labels := m.step.keyLabels; len(labels) == len(m.step.Paths) {
		for i, path := range m.step.Paths {
			object = event.AppendMember(object, labels[i], e.Get(path))
		}
		m.keyFields = object
		return object[1:]
	}
	object = append(object, '}')
	for i, path := range m.step.Paths {
		if e.Get(m.step.wholeNames[i]) != nil {
			path = m.step.wholeNames[i]
		}
		// No key is an object, so none of them is in another's way.
		m.text, _ = path.AppendWith(m.text[:0], object, e.Get(path))
		object = append(object[:0], m.text...)
	}
	m.keyFields = object
	return object[1 : len(object)-1]
}

func (m *emitter) appendBounds(dst []byte, w span) []byte {
	if m.bounds == nil || w != m.boundsOf {
		m.bounds = m.appendTime(append(m.bounds[:0], `"`+config.WindowStart+`":"`...), w.start)
		m.bounds = m.appendTime(append(m.bounds, `","`+config.WindowEnd+`":"`...), w.end)
		m.bounds = append(m.bounds, '"')
		m.boundsOf = w
	}
	return append(event.AppendComma(dst), m.bounds...)
}

func (m *emitter) appendTime(dst []byte, at event.Time) []byte {
	local := at.Std().In(m.step.zone)
	if _, offset := local.Zone(); offset%60 != 0 { // RFC 3339 has no way to write it
		local = local.UTC()
	}
	return local.AppendFormat(dst, time.RFC3339Nano)
}

// send emits a result, or its retraction.
func (m *emitter) send(r *result, change event.Change) {
	m.emit(m.render(r), r, change)
}

// sendDeletion emits a result once more, to say that it no longer stands.
func (m *emitter) sendDeletion(r *result) {
	m.emit(append(m.render(r), `,"`+config.Deleted+`":true`...), r, event.Provisional)
}

// render returns a result as an object that is still open.
func (m *emitter) render(r *result) []byte {
	fields, _ := r.label.cut()
	text := m.appendBounds(append(append(m.text[:0], '{'), fields...), r.span)
	if len(r.members) > 0 {
		text = append(append(text, ','), r.members...)
	}
	final := r.status != early
	if m.step.marksFinal() {
		text = strconv.AppendBool(append(text, `,"`+config.WindowFinal+`":`...), final)
	}
	if final && r.finals > 1 {
		text = strconv.AppendUint(append(text, `,"`+config.Revision+`":`...), r.finals-1, 10)
	}
	return text
}

// timeOf returns a result's event time. It lies inside the window, so that it falls in any
// later window that covers this one. A count window's is that of its latest event, since
// the tick after it may reach into the next.
func (m *emitter) timeOf(w span) event.Time {
	if m.step.settings.Count > 0 {
		return w.end.Add(-tick)
	}
	return w.end - 1
}

func (m *emitter) emit(text []byte, r *result, change event.Change) {
	text = append(text, '}')
	m.text = text
	_, input := r.label.cut()
	e := m.newEvent()
	e.Time = m.timeOf(r.span)
	e.Input = m.inputNamed(input)
	e.Change = change
	e.Place = event.Place{Origin: m.step.name}
	if change == event.Retraction {
		e.Place.Line = m.step.results.Load()
	} else {
		e.Place.Line = m.step.results.Add(1)
	}
	if change != event.Retraction && r.status != early && r.finals > 1 {
		m.step.revised.Add(1)
	}
	// Load is faster with room after the text.
	if err := e.Load(append(e.Arena().Alloc(len(m.text) + loadSlack)[:0], m.text...)); err != nil {
		e.Fail(&event.FatalError{Err: err})
	} else if m.toTopic {
		// Brokers refuse timestamps far ahead, which an early result's would be.
		e.Message = m.message(e, min(e.Time, m.task.Now))
	}
}

const loadSlack = 64

func (m *emitter) newEvent() *event.Event {
	if m.batch != nil {
		return m.batch.Add()
	}
	e := m.last.Fork()
	e.Fate = event.Active
	e.Watermark = event.NoTime
	e.Record = event.NoRecord
	e.Newest = event.NoTime
	e.Hidden = nil
	e.Message = nil
	m.last = e
	return e
}

// message returns a result's record, whose key is the step's.
func (m *emitter) message(e *event.Event, timestamp event.Time) *event.Message {
	message := &event.Message{KeyJSON: m.keyValue(e), Timestamp: timestamp}
	message.Key = event.Text(message.KeyJSON)
	if m.keyFormat != "" {
		if key, err := m.keyFormat.Append(nil, message.KeyJSON); err == nil { // or a step has set another key
			message.Key = key
		}
	}
	return message
}

// passedFormat returns the key_format of all inputs, if a step goes by their message
// keys. Its results then have the bytes that the events had.
func passedFormat(w *Window) record.Format {
	inputs := w.env.Pipeline.Inputs
	differs := func(in config.Input) bool { return in.KeyFormat != inputs[0].KeyFormat }
	if !slices.Equal(w.Fields, []string{event.KeyName}) || slices.ContainsFunc(inputs, differs) {
		return ""
	}
	return record.Format(inputs[0].KeyFormat)
}

// keyValue returns what a topic output would write if its key were the step's.
func (m *emitter) keyValue(e *event.Event) []byte {
	switch paths := m.step.Paths; len(paths) {
	case 0:
		return nil
	case 1:
		return e.Get(paths[0])
	default:
		object := append(e.Arena().Tail(), '{')
		for _, path := range paths {
			object = append(append(event.AppendString(event.AppendComma(object), path.String()), ':'), e.Get(path)...)
		}
		return e.Arena().Keep(append(object, '}'))
	}
}
