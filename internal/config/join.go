package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Join adds a table's row to an event.
type Join struct {
	Table  string        `setting:"table" is:"required" doc:"The table to look in."`
	Key    []string      `setting:"key" is:"required key" doc:"The event's field or fields to look up."`
	Into   string        `setting:"into" doc:"The field that gets the row, or \".\" to merge the row into the event. Default: the table's name."`
	Fields []Field       `setting:"fields" doc:"The columns to take. Default: all."`
	Column []string      `setting:"column" doc:"The table's column or columns to match. Default: its key."`
	Or     []Alternate   `setting:"or" doc:"Other keys to try, in order, after a miss."`
	Many   bool          `setting:"many" doc:"Gives all matching rows as an array, ordered by the table's key."`
	Each   string        `setting:"each" doc:"Joins every element of this array field in place."`
	Match  string        `setting:"match" default:"exact" enum:"exact cidr prefix range words" doc:"How keys match. The longest cidr or prefix wins; range needs two columns, both inclusive; words gives an array of the keys found in a text, or with many or fields their rows. A MaxMind database defaults to cidr."`
	AsOf   AsOf          `setting:"as_of" doc:"Takes the version in force at the event's time: true includes that instant, before excludes it."`
	MaxAge time.Duration `setting:"max_age" doc:"With as_of, a version older than this is a miss."`
	Wait   *Wait         `setting:"wait" doc:"Lets a miss wait for its row in a live pipeline."`
	OnMiss string        `setting:"on_miss" default:"keep" doc:"What a miss does: keep, drop, fail, or the name of an output to leave by."`

	defaultInto string // see IntoIsDefault
}

// Field picks a column of a row and names it.
type Field struct{ Name, Column string }

// Alternate is a key to try when those before it have missed.
type Alternate struct {
	Key    []string `setting:"key" is:"key" doc:"The event's field or fields. Default: the join's key."`
	Column []string `setting:"column" doc:"The table's column or columns. Default: its key."`
}

// AsOf says which version of a row a join takes.
type AsOf uint8

// The choices of version.
const (
	Latest     AsOf = iota
	AtOrBefore      // as_of: true
	Before          // as_of: before
)

// Wait lets a miss wait for its row.
type Wait struct {
	For       time.Duration `setting:"for" is:"required" doc:"How long an event may wait, from when it is parked."`
	Clock     string        `setting:"clock" default:"wall" enum:"wall event" doc:"The clock that measures the wait."`
	MaxBytes  int64         `setting:"max_bytes" default:"16GiB" doc:"The most that may be parked on disk. A full buffer drops nothing."`
	MaxPerKey int           `setting:"max_per_key" doc:"The most events parked for one key; past it the oldest leaves as superseded. Default: no limit."`
	KeepOrder string        `setting:"keep_order" is:"key" doc:"Parks later events with the same value of this field behind a parked one."`
}

var missActions = []string{"keep", "drop", "fail"}

// defaultMatches runs before the tags' defaults, which know nothing of tables.
func (c *checker) defaultMatches() {
	for _, step := range c.p.Steps {
		if j := step.Join; j != nil && j.Match == "" {
			if slices.ContainsFunc(c.p.Tables, func(t Table) bool { return t.Name == j.Table && formatOf(&t.Source) == "mmdb" }) {
				j.Match = "cidr"
			}
		}
	}
}

func (j *Join) identity() []string { return []string{j.Table, strings.Join(j.Key, ",")} }

func (j *Join) check(c *checker, at string, step *Step) {
	j.Into = cmp.Or(j.Into, j.Table)
	c.fields(at+".fields", j.Fields)
	if !slices.Contains(missActions, j.OnMiss) {
		c.useOutput(at+".on_miss", j.OnMiss, missActions...)
	}
	if j.Into == "." {
		c.refuse(at, j, "gives an array, which cannot be merged into the event; name a field with into", "many")
	}
	if j.Match == "words" {
		c.refuse(at, j, "does not apply to match: words, which searches the words that the table has now", "as_of", "wait")
		if j.Into == "." {
			c.reportf(at+".into", "match: words gives an array, which cannot be merged into the event; name a field")
		}
	}
	if j.AsOf == Latest && !c.isFaulty(at+".as_of") {
		c.refuse(at, j, "needs as_of, because age is measured from the event's time", "max_age")
	}
	if j.Wait != nil && j.Wait.Clock == "event" {
		c.needEventTimes(at+".wait.clock", "clock: event", step)
	}
	if t := c.tableNamed(at+".table", j.Table); t != nil {
		c.joinTable(at, j, t)
	}
	if j.AsOf != Latest {
		c.needEventTimes(at+".as_of", "as_of", step)
	}
}

func (c *checker) fields(at string, fields []Field) {
	seen := map[string]bool{}
	for i := range fields {
		f := &fields[i]
		f.Name, f.Column = cmp.Or(f.Name, f.Column), cmp.Or(f.Column, f.Name)
		if f.Name == "" {
			c.reportf(item(at, i), "fields has an empty name")
		} else if seen[f.Name] {
			c.reportf(item(at, i), "fields has %q twice", f.Name)
		}
		seen[f.Name] = true
	}
}

// joinTable checks that a join asks only what its table can answer.
func (c *checker) joinTable(at string, j *Join, t *Table) {
	switch {
	case t.Format == "mmdb":
		c.refuse(at, j, "does not apply to a MaxMind database", "column", "many", "as_of")
		if j.Match != "cidr" {
			c.reportf(at+".match", "a MaxMind database allows only match: cidr")
		}
	case t.OnDemand != nil:
		c.refuse(at, j, "does not apply to an on_demand table, which has no versions", "as_of")
		if j.Match != "exact" {
			c.reportf(at+".match", "an on_demand table allows only match: exact")
		}
	case j.AsOf != Latest && !c.versioned(t):
		c.reportf(at+".as_of", "as_of needs a table with versions; set time or versioned: true on table %q", t.Name)
	}
	if t.Sharded {
		c.shardedJoin(at, j, t)
	}
	matchKnown := !c.isFaulty(at + ".match")
	if matchKnown {
		c.joinKey(at, j.Match, Alternate{j.Key, j.Column}, t)
	}
	for i := range j.Or {
		alternate := &j.Or[i]
		path := item(at+".or", i)
		if len(alternate.Key)+len(alternate.Column) == 0 && !c.hasUnread(path) {
			c.reportf(path, "an alternate needs key, column or both")
		}
		if len(alternate.Key) == 0 {
			alternate.Key = slices.Clone(j.Key)
		}
		if matchKnown {
			c.joinKey(path, j.Match, *alternate, t)
		}
	}
}

// joinKey checks that the event's side of a key fits the table's side.
func (c *checker) joinKey(at, match string, key Alternate, t *Table) {
	columns, path := key.Column, at+".column"
	switch {
	case len(key.Key) == 0 || c.isFaulty(path):
		return
	case len(columns) == 0:
		columns, path = t.Key, at+".match"
		if c.isFaulty(child("tables", t.Name) + ".key") {
			return
		}
	case t.Format == "mmdb" || t.OnDemand != nil && !slices.Equal(columns, t.Key):
		c.reportf(path, "table %q can be looked up only by its key", t.Name)
		return
	}
	switch {
	case match != "exact" && len(key.Key) != 1:
		c.reportf(at+".key", "match: %s looks up one field, and key has %d", match, len(key.Key))
	case len(columns) == 0:
	case match == "range" && len(columns) != 2:
		c.reportf(path, "match: range needs two columns, [from, to], as the table's key or as column; here it has %s", list(columns, "and"))
	case (match == "cidr" || match == "prefix" || match == "words") && len(columns) != 1:
		c.reportf(path, "match: %s needs one column; here it has %s", match, list(columns, "and"))
	case match == "exact" && len(key.Key) != len(columns):
		c.reportf(at+".key", "key needs one field for each column that it matches in table %q (%s), and has %d", t.Name, list(columns, "and"), len(key.Key))
	}
}

func (j *Join) hasState(c *checker) bool {
	return j.Wait != nil || slices.ContainsFunc(c.p.Tables, func(t Table) bool {
		return t.Name == j.Table && (t.OnDemand != nil || t.Delay > 0 && j.AsOf != Latest)
	})
}
