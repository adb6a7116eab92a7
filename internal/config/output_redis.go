package config

func (c *checker) redisOutput(at string, out *Output) {
	c.takesJSON(at, out, "redis")
	c.reportf(at+".redis", "this output is not built yet")
}
