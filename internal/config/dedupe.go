package config

import (
	"cmp"
	"strings"
	"time"
)

// Dedupe drops repeats of a key.
type Dedupe struct {
	Key     []string      `setting:"key" is:"required key" doc:"The field or fields that repeats have in common. An event without them passes."`
	Within  time.Duration `setting:"within" doc:"Drops events that are less than this far, in event time, from one that passed. Default: for ever, or until ttl."`
	Session time.Duration `setting:"session" doc:"In place of within: drops events that are less than this far from any other, also from one that was dropped."`
	Keeping
}

func (d *Dedupe) identity() []string   { return []string{strings.Join(d.Key, ",")} }
func (*Dedupe) hasState(*checker) bool { return true }

func (d *Dedupe) check(c *checker, at string, step *Step) {
	if d.Within != 0 {
		c.refuse(at, d, "cannot go with within; choose one", "session")
	}
	if measure := cmp.Or(given(d, "within", "session", "ttl")...); measure != "" {
		c.needClock(child(at, measure), "dedupe", step)
	}
}
