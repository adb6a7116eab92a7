package config

import (
	"slices"
)

// Timed reports whether an input's events have a time, or get one in a step. One
// that comes after a window times only that window's results.
func Timed(p *Pipeline, in *Input) bool {
	first := slices.IndexFunc(p.Steps, func(s Step) bool { return Retimes(s) || s.Window != nil })
	return HasArrivalTimes(&in.Source) || in.Time != "" || setsTime(in.Set) || first >= 0 && Retimes(p.Steps[first])
}

// Retimes reports whether a step sets _time.
func Retimes(step Step) bool { return setsTime(step.Set) }

func (c *checker) input(in *Input) {
	at := child("inputs", in.Name)
	c.source(at, &in.Source)
	c.bindInput(at, &in.Source)
	if formatOf(&in.Source) == "mmdb" {
		c.reportf(at+".file", "a MaxMind database can be a table, but not an input")
	}
	c.lateness(at, in)
	c.correct(at, in)
}

// hasEventTimes is timed for an input, where the times of arrival count too.
func (c *checker) hasEventTimes(in *Input) bool {
	at := child("inputs", in.Name)
	return HasArrivalTimes(&in.Source) || c.isFaulty(at+".topic") || c.isFaulty(at+".kinesis") || c.timed(at, &in.Source)
}

// needEventTimes reports the setting at path if events without a time can
// reach step, the step that is being checked.
func (c *checker) needEventTimes(path, what string, step *Step) {
	c.needTimes(path, what, step, func(in Input) bool { return !c.hasEventTimes(&in) })
}

// needClock is needEventTimes for a step that can go by the wall clock, which
// says when a live event happened but not when a stored one did.
func (c *checker) needClock(path, what string, step *Step) {
	c.needTimes(path, what, step, c.lacksClock)
}

func (c *checker) lacksClock(in Input) bool { return !isLive(in) && !c.hasEventTimes(&in) }

func (c *checker) needTimes(path, what string, step *Step, lacks func(Input) bool) {
	first := slices.IndexFunc(c.p.Inputs, lacks)
	if first < 0 || c.retimed || c.isFaulty("inputs") {
		return
	}
	// A condition may keep the events of the untimed inputs away.
	selective := c.narrowed || step.When != ""
	if !selective || !slices.ContainsFunc(c.p.Inputs, func(in Input) bool { return !lacks(in) }) {
		c.reportUntimed(path, what, c.p.Inputs[first].Name)
	}
}

func (c *checker) reportUntimed(path, what, input string) {
	c.reportf(path, "%s needs event times; set time on input %q, or set _time in an earlier step", what, input)
}
