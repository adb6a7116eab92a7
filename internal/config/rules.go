package config

// Rules applies the rules in a table.
type Rules struct {
	Table string `setting:"table" is:"required" doc:"The table of rules, each {id, when, set, route, drop, priority, enabled, valid_from, valid_until}."`
	Match string `setting:"match" default:"all" enum:"all first" doc:"Whether all the rules that hold fire, or only the first by priority."`
	Into  string `setting:"into" default:"rules" doc:"The field that gets the ids of the rules that fired."`

	defaultInto string // see IntoIsDefault
}

func (r *Rules) identity() []string   { return []string{r.Table} }
func (*Rules) hasState(*checker) bool { return false }

func (r *Rules) check(c *checker, at string, _ *Step) {
	c.wholeTable(at+".table", r.Table, "rules")
	if r.Into == "." {
		c.reportf(at+".into", "rules gives an array of ids, which cannot be merged into the event; name a field")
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
