package sqlout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// table is what the database says of one, and how an output's settings apply to it.
type table struct {
	quoted  string // its name in a statement
	columns []*column
	// uniques has the columns of each unique index. They are nil for one that cannot serve as a key.
	uniques [][]string
	// copies says that PostgreSQL's COPY does to it what INSERT would.
	copies bool
	// stages says that its rows have no bearing on each other or on other tables, so that changes can be put off.
	stages bool

	// These are set by bind.
	key      []*column
	byName   map[string]*column
	byFolded map[string]*column // nil where several have the name
}

type column struct {
	valueType
	number int // its place in the table
	name   string
	quoted string

	// fallback is the expression of its default, or "".
	fallback string
	// counter says that the database numbers the rows here, unless it is given a number.
	counter bool
	// generated says that the database takes no value for it.
	generated bool

	// cast and collation are how PostgreSQL is told to read and to compare text as its values.
	cast, collation string

	isKey bool
}

func quotedName(c *column) string { return c.quoted }

func (t *table) add(c *column, d *dialect) {
	c.number = len(t.columns)
	c.quoted = d.quote(c.name)
	t.columns = append(t.columns, c)
}

// addUniques takes rows that have the name of an index and one of its columns, or "" for
// a part that is not a whole column.
func (t *table) addUniques(rows [][]string) {
	indexes := map[string][]string{}
	for _, row := range rows {
		indexes[row[0]] = append(indexes[row[0]], row[1])
	}
	for _, columns := range indexes {
		if slices.Contains(columns, "") {
			columns = nil
		}
		t.uniques = append(t.uniques, columns)
	}
}

// bind checks that the table suits the settings.
func (t *table) bind(settings Settings, d *dialect) error {
	t.indexNames()
	for _, name := range settings.Key {
		c := t.columnFor(name)
		switch {
		case c == nil:
			return fmt.Errorf("it has no column for %q, which is in key; its columns are %s", name, t.listColumns())
		case c.generated && !c.counter:
			return fmt.Errorf("the database generates column %s, so that cannot be in key", c.quoted)
		case c.isKey:
			return fmt.Errorf("key has column %s twice", c.quoted)
		}
		c.isKey = true
		c.generated = false // to name an identity as the key is to say where its values come from
		t.key = append(t.key, c)
	}
	if len(t.key) > 0 && !slices.ContainsFunc(t.uniques, t.isKey) {
		return fmt.Errorf("an upsert needs a primary key or unique index on exactly the columns of key, and not a partial or deferrable one; "+
			"add it with CREATE UNIQUE INDEX %s ON %s (%s), or remove key to insert every event",
			d.quote(aliasOf(settings.Table+"_key")), t.quoted, joinEach(t.key, ", ", quotedName))
	}
	for _, name := range settings.Columns {
		if t.columnFor(name) == nil {
			return fmt.Errorf("it has no column for %q, which is in columns; its columns are %s", name, t.listColumns())
		}
	}
	if len(t.writable()) == 0 {
		return errors.New("it has no column that can be written")
	}
	return nil
}

func (t *table) indexNames() {
	t.byName = map[string]*column{}
	t.byFolded = map[string]*column{}
	for _, c := range t.columns {
		t.byName[c.name] = c
		folded := strings.ToLower(c.name)
		if _, taken := t.byFolded[folded]; taken {
			t.byFolded[folded] = nil
		} else {
			t.byFolded[folded] = c
		}
	}
}

// columnFor returns the column that takes a field, or nil. Case counts only where it must,
// since a name that was not quoted when the table was made may have lost its own.
func (t *table) columnFor(field string) *column {
	if c := t.byName[field]; c != nil {
		return c
	}
	if c := t.byName[aliasOf(field)]; c != nil {
		return c
	}
	return t.byFolded[strings.ToLower(field)]
}

// isKey reports whether an index has the key's columns, and no others.
func (t *table) isKey(index []string) bool {
	isLeftOut := func(c *column) bool { return !slices.Contains(index, c.name) }
	return len(index) == len(t.key) && !slices.ContainsFunc(t.key, isLeftOut)
}

// writable returns the columns that take values, with the counters last.
func (t *table) writable() []*column {
	var plain, counters []*column
	for _, c := range t.columns {
		switch {
		case c.generated:
		case c.counter:
			counters = append(counters, c)
		default:
			plain = append(plain, c)
		}
	}
	return append(plain, counters...)
}

func (t *table) listColumns() string {
	const maxListed = 30
	if len(t.columns) > maxListed {
		return joinEach(t.columns[:maxListed], ", ", quotedName) + " and more"
	}
	return joinEach(t.columns, ", ", quotedName)
}
