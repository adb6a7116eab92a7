package config

func (c *checker) sqlOutput(at string, out *Output) {
	c.takesJSON(at, out, "sql")
	c.reportf(at+".sql", "this output is not built yet")
}
