package config

import (
	"cmp"
	"strings"
)

type dedupeStep Dedupe

func (d *dedupeStep) identity() []string   { return []string{strings.Join(d.Key, ",")} }
func (*dedupeStep) hasState(*checker) bool { return true }

func (d *dedupeStep) check(c *checker, at string, step *Step) {
	if d.Within != 0 {
		c.refuse(at, d, "cannot go with within; choose one", "session")
	}
	if measure := cmp.Or(given(d, "within", "session", "ttl")...); measure != "" {
		c.needClock(child(at, measure), "dedupe", step)
	}
}
