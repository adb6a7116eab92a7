package join

import (
	"bytes"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/task/operator"
)

// target is where in an event a row goes, and which of its columns.
type target struct {
	into    *event.Path   // nil to merge
	guarded bool          // into is the default, so what it holds is not for overwriting
	fields  []field       // nil for all
	picker  *event.Picker // of the fields' columns
	table   string
	warner  *report.Warner
}

type field struct {
	column *event.Path
	name   string
	quoted []byte
	merged *event.Path // where it goes in the event, if rows are merged
}

func newTarget(cfg *config.Join, env *operator.Env) target {
	t := target{table: cfg.Table, warner: env.Warner, guarded: config.IntoIsDefault(cfg)}
	if cfg.Into != operator.MergeInto {
		t.into = env.Layout.Path(cfg.Into)
	}
	var columns []*event.Path
	for _, f := range cfg.Fields {
		picked := field{column: event.ParsePath(f.Column), name: f.Name, quoted: event.AppendString(nil, f.Name)}
		if t.into == nil {
			picked.merged = env.Layout.Path(f.Name)
		}
		t.fields = append(t.fields, picked)
		columns = append(columns, picked.column)
	}
	t.picker = event.NewPicker(columns)
	return t
}

// projects reports whether rows must pass through appendRow before put.
func (t *target) projects() bool { return t.into != nil && t.fields != nil }

func (t *target) appendRow(dst, row []byte) []byte {
	if !t.projects() {
		return append(dst, row...)
	}
	dst = append(dst, '{')
	for i, value := range t.picker.In(row) {
		dst = event.AppendMember(dst, t.fields[i].quoted, orNull(value))
	}
	return append(dst, '}')
}

// put places a row, or nil for a miss.
func (t *target) put(e *event.Event, row []byte) error {
	switch {
	case t.guarded && !event.IsNull(e.Get(t.into)):
		return scope.Taken(t.into.String())
	case t.into != nil:
		return e.Set(t.into, orNull(row))
	case t.fields != nil:
		for i, value := range t.picker.In(row) {
			if err := e.Set(t.fields[i].merged, orNull(value)); err != nil {
				return err
			}
		}
	case row != nil:
		return t.mergeAll(e, row)
	}
	return nil
}

func (t *target) mergeAll(e *event.Event, row []byte) error {
	object := e.JSON()
	var own members
	own.read(object)
	merged := append(e.Arena().Tail(), '{')
	if own.count > 0 {
		merged = append(merged, object[1:len(object)-1]...)
	}
	for quoted, value := range event.Members(row) {
		name := event.Text(quoted)
		if kept := own.find(name); kept != nil {
			t.clash(e, name, kept, value)
		} else {
			merged = event.AppendMember(merged, quoted, value)
		}
	}
	return e.Load(e.Arena().Keep(append(merged, '}')))
}

// members finds an object's values by name: the first few in a list, which costs
// no allocation, and the rest in a map, which keeps wide objects linear.
type members struct {
	first [48]struct{ name, value []byte }
	count int
	rest  map[string][]byte
}

func (m *members) read(object []byte) {
	for quoted, value := range event.Members(object) {
		name := event.Text(quoted)
		if m.count < len(m.first) {
			m.first[m.count].name, m.first[m.count].value = name, value
			m.count++
			continue
		}
		if m.rest == nil {
			m.rest = map[string][]byte{}
		}
		m.rest[string(name)] = value
	}
}

func (m *members) find(name []byte) []byte {
	for i := range m.first[:m.count] {
		if bytes.Equal(m.first[i].name, name) {
			return m.first[i].value
		}
	}
	return m.rest[string(name)]
}

func (t *target) clash(e *event.Event, name, kept, lost []byte) {
	if !bytes.Equal(event.Text(kept), event.Text(lost)) {
		t.warner.Warnf("clash "+t.table+" "+string(name),
			"%s: the event and table %s both have %q; the event's value is kept (name it in fields to take or rename the table's)",
			e.Place, t.table, name)
	}
}

// reshape does to the shape of the events, or of their elements, what put does to one.
func (t *target) reshape(shapes *scope.Scope, events, rows *shape.Shape, many bool) error {
	if t.guarded {
		if err := shapes.Claim(events, t.into.String()); err != nil {
			return err
		}
	}
	certain := shapes.Certain
	if t.fields != nil {
		picked := shape.Of(nil)
		for _, f := range t.fields {
			column := rows.Find(f.column.String())
			if column == nil {
				column = shape.Cell()
			}
			picked.Put(f.name, column, true)
			if t.into == nil {
				events.Put(f.name, column, certain)
			}
		}
		rows = picked
	}
	switch {
	case many:
		array := shape.Cell()
		array.Element().Merge(rows)
		events.Put(t.into.String(), array, certain)
	case t.into != nil:
		events.Put(t.into.String(), rows, certain)
	case t.fields == nil:
		events.Absorb(rows)
	}
	return nil
}

func orNull(value []byte) []byte {
	if value == nil {
		return event.Null
	}
	return value
}
