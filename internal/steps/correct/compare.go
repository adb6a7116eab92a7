package correct

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A result takes the place of an earlier one only if they are of one *row*: they go to the
// same output, and there to the same key or partition. Otherwise the earlier one is deleted.

// output is what tells the rows of an output apart.
type output struct {
	name       []byte
	fieldNames []string
	fields     []*event.Path
	keyed      bool // a row holds one result, and a deletion empties it
	passesKeys bool // it is a topic whose records keep their message keys
}

func newOutput(settings *config.Output, env *operator.Env) output {
	key := settings.Key
	if settings.Redis != nil {
		key = config.ParseTemplate(settings.Redis.Key).Names
	}
	names := slices.Concat(key, config.PartitionFields(settings))
	return output{
		name:       []byte(settings.Name),
		fieldNames: names,
		fields:     env.Paths(names),
		keyed:      len(key) > 0,
		passesKeys: settings.Topic != "" && len(key) == 0,
	}
}

func (o *output) appendRow(dst []byte, e *event.Event) []byte {
	if o.passesKeys && e.Message != nil {
		return wire.AppendField(dst, e.Message.Key)
	}
	for _, field := range o.fields {
		dst = wire.AppendField(dst, e.Get(field))
	}
	return dst
}

// rowOf is task.Chain.RowOf.
func (s *Step) rowOf(e *event.Event) uint64 { return xxh3.Hash(s.outputs[e.Output].appendRow(nil, e)) }

// isNamedBy reports whether a reader could tell from a delete which row it is about.
func (o *output) isNamedBy(e *event.Event, hasFields bool) bool {
	if o.keyed {
		return !slices.ContainsFunc(o.fields, func(field *event.Path) bool { return event.IsNull(e.Get(field)) })
	}
	return hasFields || o.passesKeys
}

// outputNamed returns -1 for one that an edit has removed.
func (s *Step) outputNamed(name []byte) int {
	return slices.IndexFunc(s.outputs, func(o output) bool { return bytes.Equal(o.name, name) })
}

// hasIDForKey reports whether the message key of a result is the id that is being worked on.
func (k *keeper) hasIDForKey(e *event.Event) bool {
	return slices.ContainsFunc(k.messageKeys[:], func(path *event.Path) bool {
		key, ok := event.AppendKey(k.scratch.Arena.Tail(), e.Get(path), 0)
		return ok && bytes.Equal(key, k.id)
	})
}

// compared is one of the results of old or next.
type compared struct {
	row, content uint64 // hashes; the second covers the first
	keyed        bool
	matched      bool // the other record has the same
	leaves       bool // it is to be emitted, or if it is old taken back
}

// rowTally counts the results of a row.
type rowTally struct {
	old, next int
	changed   bool
}

// reviser is the memory of compare.
type reviser struct {
	old, next []compared
	rows      map[uint64]rowTally
	unmatched map[uint64][]int // old results by content
	text      []byte
}

// compare decides which results leave. Those of a new event all do, whatever stood before.
func (k *keeper) compare(isNew bool) (err error) {
	r := &k.reviser
	if r.old, err = k.appendCompared(r.old[:0], k.old.results); err != nil {
		return err
	}
	if r.next, err = k.appendCompared(r.next[:0], k.next.results); err != nil {
		return err
	}
	k.match(isNew)
	r.tally()
	for i, gone := range k.old.results {
		c := &r.old[i]
		row := r.rows[c.row]
		switch gone.fate {
		case onward:
			c.leaves = (isNew || !c.matched) && slices.Contains(k.onward, string(gone.place))
		case written:
			replaced := row.old == 1 && row.next == 1 && (c.keyed || !k.explodes)
			c.leaves = !c.matched && !replaced && k.outputNamed(gone.place) >= 0
		case failed:
		}
	}
	for i := range r.next {
		c := &r.next[i]
		c.leaves = isNew || !c.matched || c.keyed && r.rows[c.row].changed
	}
	return nil
}

// match pairs the results that are the same. One that stands keeps its revision.
func (k *keeper) match(isNew bool) {
	r := &k.reviser
	pair := func(old, next int) {
		r.old[old].matched, r.next[next].matched = true, true
		if !isNew {
			k.next.results[next].revision = k.old.results[old].revision
		}
	}
	if len(r.old) == 1 && len(r.next) == 1 {
		if r.old[0].content == r.next[0].content {
			pair(0, 0)
		}
		return
	}
	r.unmatched = map[uint64][]int{}
	for i, c := range r.old {
		r.unmatched[c.content] = append(r.unmatched[c.content], i)
	}
	for i, c := range r.next {
		if same := r.unmatched[c.content]; len(same) > 0 {
			pair(same[0], i)
			r.unmatched[c.content] = same[1:]
		}
	}
}

func (r *reviser) tally() {
	const keptRows = 8 // a map that has grown is slow to clear
	if r.rows == nil || len(r.rows) > keptRows {
		r.rows = map[uint64]rowTally{}
	}
	clear(r.rows)
	for _, c := range r.old {
		row := r.rows[c.row]
		r.rows[c.row] = rowTally{old: row.old + 1, changed: row.changed || !c.matched}
	}
	for _, c := range r.next {
		row := r.rows[c.row]
		r.rows[c.row] = rowTally{old: row.old, next: row.next + 1, changed: row.changed || !c.matched}
	}
}

func (k *keeper) appendCompared(dst []compared, results []result) ([]compared, error) {
	for i := range results {
		made := &results[i]
		e := k.scratch.Add()
		if err := k.restorer.Restore(e, made.event); err != nil {
			return dst, err
		}
		var c compared
		text := event.AppendSized(append(k.reviser.text[:0], byte(made.fate)), made.place)
		if number := k.outputNamed(made.place); made.fate == written && number >= 0 {
			text, c.keyed = k.appendRow(text, &k.outputs[number], e)
		}
		c.row = xxh3.Hash(text)
		if made.fate != failed { // a failure is told again only if its error is another
			text = appendContent(text, e, made.fate)
		}
		c.content = xxh3.Hash(text)
		k.reviser.text = text
		dst = append(dst, c)
	}
	return dst, nil
}

func (k *keeper) appendRow(dst []byte, to *output, e *event.Event) (text []byte, keyed bool) {
	if to.passesKeys && e.Message != nil {
		return to.appendRow(dst, e), k.hasIDForKey(e)
	}
	return to.appendRow(dst, e), to.keyed
}

func appendContent(dst []byte, e *event.Event, f fate) []byte {
	if f == onward {
		dst = wire.AppendFixed(dst, e.Time)
	}
	if e.Message != nil {
		dst = wire.AppendField(dst, e.Message.Key)
		for _, header := range e.Message.Headers {
			dst = wire.AppendField(event.AppendSized(dst, header.Name), header.Value)
		}
	}
	return e.AppendJSON(dst)
}
