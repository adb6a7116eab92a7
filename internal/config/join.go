package config

import (
	"cmp"
	"slices"
	"strings"
)

var missActions = []string{"keep", "drop", "fail"}

// defaultMatches runs before the tags' defaults, which know nothing of tables.
func (c *checker) defaultMatches() {
	for step := range c.writtenSteps() {
		if j := step.Join; j != nil && j.Match == "" {
			if slices.ContainsFunc(c.p.Tables, func(t Table) bool { return t.Name == j.Table && formatOf(&t.Source) == "mmdb" }) {
				j.Match = "cidr"
			}
		}
	}
}

type joinStep Join

func (j *joinStep) identity() []string { return []string{j.Table, strings.Join(j.Key, ",")} }

func (j *joinStep) check(c *checker, at string, step *Step) {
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
		c.joinTable(at, (*Join)(j), t)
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
		c.joinKey(at, j.Match, Alternate{Key: j.Key, Column: j.Column}, t)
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

func (j *joinStep) hasState(c *checker) bool {
	return j.Wait != nil || slices.ContainsFunc(c.p.Tables, func(t Table) bool {
		return t.Name == j.Table && (t.OnDemand != nil || t.Delay > 0 && j.AsOf != Latest)
	})
}
