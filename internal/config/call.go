package config

import "slices"

var failActions = []string{"retry", "keep"}

type callStep Call

func (s *callStep) identity() []string   { return []string{s.Into} }
func (*callStep) hasState(*checker) bool { return true }

func (s *callStep) check(c *checker, at string, _ *Step) {
	c.posts(at, s.URL, s.Headers, s.Batch, s.Concurrency)
	if s.Into == "." {
		c.reportf(at+".into", "a reply cannot be merged into the event; name a field, and take its parts with set")
	}
	if !slices.Contains(failActions, s.OnFail) {
		c.useOutput(at+".on_fail", s.OnFail, failActions...)
	}
}
