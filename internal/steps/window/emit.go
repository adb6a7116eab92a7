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

	text, keyFields []byte
	bounds          []byte // of boundsOf, as members; many windows in a row share them
	boundsOf        span
}

func newEmitter(w *Window, ctx *operator.Context) emitter {
	toTopic := slices.ContainsFunc(w.env.Pipeline.Outputs, func(o config.Output) bool { return o.Topic != "" })
	return emitter{step: w, task: ctx, toTopic: toTopic, keyFormat: passedFormat(w)}
}

func (m *emitter) emitInto(batch *event.Batch) { m.batch = batch }

func (m *emitter) emitAfter(e *event.Event) {
	m.batch = nil
	m.last = e
}

// fieldsOf returns an event's key fields as the members of an object, spelled and
// nested as the event has them. They are valid until the next call.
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

// begin returns a result up to its aggregates, to be given to emit.
func (m *emitter) begin(fields []byte, w span) []byte {
	return m.appendBounds(append(append(m.text[:0], '{'), fields...), w)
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

// emit sends a result on. Its time must lie inside its window, so that it falls
// in any later window that covers this one.
func (m *emitter) emit(text []byte, at event.Time, final bool) {
	if m.step.marksFinal() {
		text = strconv.AppendBool(append(text, `,"`+config.WindowFinal+`":`...), final)
	}
	text = append(text, '}')
	m.text = text
	e := m.newEvent()
	e.Time = at
	e.Place = event.Place{Origin: m.step.name, Line: m.step.results.Add(1)}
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
	e.Input = ""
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
