package sequence

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

const timeField = "_time"

var (
	isTrue   = []byte("true")
	timePath = event.ParsePath(timeField)
)

// bindings are the JSON values of an attempt's items, as far as they have been needed.
type bindings struct {
	values [][]byte // by item
	count  int      // of the taken events that are in them
	input  string   // of the last of those
}

func (b *bindings) reset(items int) {
	b.values = slices.Grow(b.values[:0], items)[:items]
	for i := range b.values {
		b.values[i] = b.values[i][:0]
	}
	b.count = 0
}

// bind brings the bindings up to date. If they are timed, each event in them has its _time as a field.
func (in *instance) bind(timed bool) {
	b := &in.bound
	for _, t := range in.attempt.taken[b.count:] {
		e := in.restore(in.get(t.item, t.place))
		text := e.JSON()
		if timed {
			text = in.withTime(text, t.at)
		}
		value := b.values[t.item]
		switch {
		case !in.items[t.item].isList:
			value = append(value, text...)
		case len(value) == 0:
			value = append(append(append(value, '['), text...), ']')
		default:
			value[len(value)-1] = ','
			value = append(append(value, text...), ']')
		}
		b.values[t.item] = value
		b.input = e.Input
	}
	b.count = len(in.attempt.taken)
}

// withTime returns a text that is valid until the next call.
func (in *instance) withTime(object []byte, at event.Time) []byte {
	var err error
	in.timedText, err = timePath.AppendWith(in.timedText[:0], object, append(at.AppendRFC3339([]byte{'"'}), '"'))
	in.fail(err)
	return in.timedText
}

// restore returns an event that is valid until the next call.
func (in *instance) restore(stored []byte) *event.Event {
	in.scratch.Reset()
	e := in.scratch.Add()
	if err := in.restorer.Restore(e, stored); err != nil {
		in.fail(errDamaged)
		in.fail(e.Load([]byte("{}")))
	}
	return e
}

// assemble returns the match of a finished attempt. Its text is valid until the next.
func (in *instance) assemble() match {
	if in.timed {
		in.bound.reset(len(in.items)) // a match has its events as they came
	}
	in.bind(false)
	text := in.result[:0]
	text = append(text, "{}"...)
	first := in.restore(in.get(0, in.cursor))
	for i, path := range in.step.keyPaths {
		with, err := path.AppendWith(first.Arena().Tail(), text, first.Get(in.step.Paths[i]))
		if err == nil {
			text = append(text[:0], with...)
		}
	}
	text = text[:len(text)-1]
	if in.ID != nil {
		text = event.AppendMember(text, []byte(`"`+config.SequenceID+`"`), in.ID)
	}
	for i := range in.items {
		if it := &in.items[i]; it.max > 0 {
			text = event.AppendMember(text, it.quoted, in.bound.values[i])
		}
	}
	text = append(text, '}')
	in.result = text
	m := match{last: in.attempt.latest().place, input: in.bound.input, text: in.result}
	m.at = m.last.at
	if in.waits {
		m.at = in.deadline(in.cursor.at)
	}
	return m
}

func (in *instance) emit(m *match) *event.Event {
	in.work += len(m.text) / bytesPerWork
	e := in.out.Add()
	e.Place.Origin = in.step.name
	e.Time = m.at
	e.Input = m.input
	if err := e.Load(e.Arena().Copy(m.text)); err != nil {
		e.Fail(err)
	}
	return e
}

func (in *instance) countMatch() {
	in.step.matches.Add(1)
	if book := in.step.book; book != nil && in.number >= 0 {
		book.In(in.ctx.Tables).CountHits([]int32{int32(in.number)})
		book.Count(0, 1)
	}
}

// withdraw takes back the match of a start. Its notice follows a retraction if a later step needs one.
func (in *instance) withdraw(start place, old *match) {
	in.work++
	in.step.withdrawn.Add(1)
	in.redo.until = laterOf(in.redo.until, old.last)
	if reviser := in.step.reviser; reviser != nil && reviser.Retracts {
		in.emit(old).Change = event.Retraction
	}
	notice := in.emit(old)
	notice.Change = event.Provisional
	if notice.Fate == event.Active {
		in.fail(notice.Set(in.step.deleted, isTrue))
	}
	in.remove(matchLane, start)
}

// report tells of a stored event on which the pattern has failed.
func (in *instance) report(stored []byte, err error) {
	if in.number < 0 && in.step.book != nil && !isFatal(err) {
		return // the pattern has no figures any more
	}
	e := in.out.Add()
	in.fail(in.restorer.Restore(e, stored))
	e.Fate = event.Dropped
	in.step.blame(in.ctx.Tables, in.number, e, err)
}
