package config

type rulesStep Rules

func (r *rulesStep) identity() []string   { return []string{r.Table} }
func (*rulesStep) hasState(*checker) bool { return false }

func (r *rulesStep) check(c *checker, at string, _ *Step) {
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
