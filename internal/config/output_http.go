package config

func (c *checker) httpOutput(at string, out *Output) {
	c.takesJSON(at, out, "http")
	c.reportf(at+".http", "this output is not built yet")
}
