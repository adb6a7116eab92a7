package sqlout

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

// row is what an event does to the table.
type row struct {
	event   []byte
	cells   []cell // in any order. A delete has only those of the key.
	deletes bool
	// unchanged are the columns for which a change event has only Debezium's placeholder.
	unchanged []*column
	fault     error // why it is refused
}

func isDeletion(r *row) bool { return r.deletes }

// cell is a row's value in one column.
type cell struct {
	column *column
	value
}

// spread fills values, which has one for each column of the table.
func (r *row) spread(values []value) {
	clear(values)
	for _, c := range r.cells {
		values[c.column.number] = c.value
	}
}

// bookkeeping are the fields that say how an event changes its row. An upsert has done what they say.
var bookkeeping = []string{config.Deleted, config.Revision, "_op"}

var deletedName = []byte(`"` + config.Deleted + `"`)

func isMarkedDeleted(object []byte) bool {
	return bytes.Contains(object, deletedName) && string(event.Member(object, config.Deleted)) == "true"
}

// decoder makes rows of events. They are valid until it is reset.
type decoder struct {
	table    *table // nil if there is none, so that only keys are checked
	settings Settings

	keyPaths []*event.Path
	// picker finds the fields that the settings name and a walk over the members would not give.
	picker *event.Picker
	picked []string
	// recent has the members of the last event by their place, since the next most likely has the same.
	recent []member
	// known has the column, or nil, of the names that have been seen.
	known map[string]*column

	unchanged []*column // of the present event
	cells     []cell
	texts     []byte
	filling   []filling // by column
	serial    int       // of the event
}

type member struct {
	quoted []byte
	name   string
	column *column
}

// filling says which field of which event last filled a column.
type filling struct {
	serial, cell int
	field        string
}

const maxKnownNames = 4096

func newDecoder(t *table, settings Settings) *decoder {
	d := &decoder{table: t, settings: settings, known: map[string]*column{}}
	for _, name := range settings.Key {
		d.keyPaths = append(d.keyPaths, event.ParsePath(name))
	}
	var paths []*event.Path
	for _, name := range slices.Concat(settings.Key, settings.Columns) {
		isPicked := settings.Columns != nil || strings.Contains(name, ".")
		if isPicked && !slices.Contains(d.picked, name) {
			d.picked = append(d.picked, name)
			paths = append(paths, event.ParsePath(name))
		}
	}
	d.picker = event.NewPicker(paths)
	if t != nil {
		d.filling = make([]filling, len(t.columns))
	}
	return d
}

func (d *decoder) reset() {
	d.cells = d.cells[:0]
	d.texts = d.texts[:0]
}

func (d *decoder) decode(object []byte) row {
	d.serial++
	d.unchanged = nil
	first := len(d.cells)
	r := row{event: object, deletes: d.keyPaths != nil && isMarkedDeleted(object)}
	if r.deletes {
		r.fault = d.addKey(object)
	} else {
		r.fault = d.addFields(object)
	}
	r.cells = d.cells[first:]
	r.unchanged = d.unchanged
	return r
}

func (d *decoder) addKey(object []byte) error {
	for i, path := range d.keyPaths {
		json := path.In(object)
		if err := checkKey(path.String(), json); err != nil {
			return err
		}
		if d.table == nil {
			continue
		}
		if err := d.add(path.String(), d.table.key[i], json); err != nil {
			return err
		}
	}
	return nil
}

func checkKey(field string, json []byte) error {
	switch {
	case json == nil:
		return fmt.Errorf("the event has no field %q, which is in key", field)
	case event.IsNull(json), json[0] == '{', json[0] == '[':
		return fmt.Errorf("the field %q is in key, and is %s", field, event.KindOf(json))
	}
	return nil
}

func (d *decoder) addFields(object []byte) error {
	if d.settings.Columns == nil {
		if err := d.addMembers(object); err != nil {
			return err
		}
	}
	if err := d.addPicked(object); err != nil {
		return err
	}
	for i, c := range d.table.key {
		if d.filling[c.number].serial != d.serial {
			return checkKey(d.settings.Key[i], nil)
		}
	}
	return nil
}

func (d *decoder) addMembers(object []byte) error {
	place := 0
	for quoted, json := range event.Members(object) {
		m := d.memberAt(place, quoted)
		place++
		switch {
		case m.column != nil:
			if err := d.add(m.name, m.column, json); err != nil {
				return err
			}
		case event.IsNull(json):
		case d.keyPaths != nil && slices.Contains(bookkeeping, m.name):
		default:
			return noColumn(m.name)
		}
	}
	return nil
}

func noColumn(field string) error {
	switch field {
	case config.Deleted:
		return fmt.Errorf("there is no column for the field %q; set the output's key, so that such events delete their rows, or add the column", field)
	case "_miss":
		return fmt.Errorf("there is no column for the field %q, in which a join says why it found no row; add a JSON column, or set reasons: false", field)
	}
	return fmt.Errorf("there is no column for the field %q; add one, remove the field, or list the fields to write in columns", field)
}

func (d *decoder) memberAt(place int, quoted []byte) *member {
	place = min(place, maxKnownNames)
	if place == len(d.recent) {
		d.recent = append(d.recent, member{})
	}
	m := &d.recent[place]
	if !bytes.Equal(m.quoted, quoted) {
		m.quoted = append(m.quoted[:0], quoted...)
		m.name = string(event.Text(quoted))
		m.column = d.columnFor(m.name)
	}
	return m
}

func (d *decoder) columnFor(field string) *column {
	c, known := d.known[field]
	if known {
		return c
	}
	if len(d.known) == maxKnownNames {
		clear(d.known)
	}
	c = d.table.columnFor(field)
	d.known[field] = c
	return c
}

func (d *decoder) addPicked(object []byte) error {
	if d.picked == nil {
		return nil
	}
	for i, json := range d.picker.In(object) {
		if json == nil {
			continue
		}
		if err := d.add(d.picked[i], d.columnFor(d.picked[i]), json); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) add(field string, c *column, json []byte) (err error) {
	switch {
	case c.isKey:
		if err := checkKey(field, json); err != nil {
			return err
		}
	case event.IsNull(json) && (c.counter || c.generated):
		return nil
	case d.keyPaths != nil && debezium.IsPlaceholder(json):
		d.unchanged = append(d.unchanged, c)
		return nil
	case c.generated:
		return fmt.Errorf("the database generates column %s, so it cannot take the field %q; remove the field", c.quoted, field)
	}
	filled := cell{column: c}
	filled.value, d.texts, err = c.convert(json, d.texts)
	if err != nil {
		return fmt.Errorf("column %s (%s) cannot hold %.80s: %w", c.quoted, c.declared, json, err)
	}
	last := &d.filling[c.number]
	switch {
	case last.serial != d.serial:
		*last = filling{serial: d.serial, cell: len(d.cells), field: field}
		d.cells = append(d.cells, filled)
	case last.field == field: // of several members with one name, the last counts
		d.cells[last.cell] = filled
	default:
		return fmt.Errorf("the fields %q and %q would both go in column %s; remove or rename one", last.field, field, c.quoted)
	}
	return nil
}
