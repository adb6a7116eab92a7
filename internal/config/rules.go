package config

import (
	"slices"
	"strings"
)

type rulesStep Rules

func (r *rulesStep) identity() []string {
	if len(r.Key) == 0 {
		return []string{r.Table}
	}
	return []string{r.Table, strings.Join(r.Key, ",")}
}

func (r *rulesStep) hasState(*checker) bool { return AlwaysRemembers((*Rules)(r)) }

// AlwaysRemembers reports whether a rules step has state whatever its rules are.
func AlwaysRemembers(r *Rules) bool { return len(r.Key) > 0 || r.Keep > 0 || r.History != nil }

func (r *rulesStep) check(c *checker, at string, step *Step) {
	c.wholeTable(at+".table", r.Table, "rules")
	if r.Into == "." {
		c.reportf(at+".into", "rules gives an array of ids, which cannot be merged into the event; name a field")
	}
	if r.Keep > 0 {
		c.needClock(at+".keep", "keep", step)
	}
	if r.History != nil {
		c.history(at+".history", r.History, r.Keep > 0 || slices.ContainsFunc(c.p.Inputs, isLive))
	}
	c.narrowed = true
}

// wholeTable checks that every instance holds all rows of a table.
func (c *checker) wholeTable(path, name, what string) {
	switch t := c.tableNamed(path, name); {
	case t == nil:
	case t.Format == "mmdb":
		c.reportf(path, "%s cannot come from a MaxMind database", what)
	case t.OnDemand != nil:
		c.reportf(path, "%s are loaded whole; remove on_demand from table %q", what, name)
	case t.Sharded:
		c.reportf(path, "every task needs all %s; remove sharded from table %q", what, name)
	}
}
