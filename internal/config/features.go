package config

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Incomplete is the member that marks features whose window lacks events.
const Incomplete = "_incomplete"

type featuresStep Features

func (f *featuresStep) identity() []string   { return []string{strings.Join(f.Key, ",")} }
func (*featuresStep) hasState(*checker) bool { return true }

func (f *featuresStep) check(c *checker, at string, step *Step) {
	c.computes(at+".compute", f.Compute, true)
	for _, compute := range f.Compute {
		path := child(at+".compute", compute.Name)
		if compute.Name == Incomplete {
			c.reportf(path, "%s marks features whose window lacks events; choose another name", Incomplete)
		}
		if compute.Over > 0 {
			c.needClock(path+".over", "over", step)
		} else if compute.Delay > 0 {
			c.needClock(path+".delay", "delay", step)
		}
	}
	c.countChanges(at, f.Compute, step)
	if f.TTL > 0 {
		c.needClock(at+".ttl", "ttl", step)
	}
	if f.History != nil {
		c.history(at+".history", (*Features)(f))
		c.countChangesOf(at, f.Compute, f.History, "the history")
	} else if !c.isFaulty(at + ".history") {
		c.refuse(at, f, "needs history, whose end it is measured from", "max_gap")
	}
}

func (c *checker) history(at string, f *Features) {
	h := f.History
	if i := slices.IndexFunc(c.p.Inputs, func(in Input) bool { return in.Time != "" }); i >= 0 {
		in := &c.p.Inputs[i]
		if !c.timed(at, h) {
			// A database writes its timestamps in its own way.
			h.Time = in.Time
			if h.SQL == nil && !c.isFaulty(child("inputs", in.Name)+".time_format") {
				h.TimeFormat = cmp.Or(h.TimeFormat, in.TimeFormat)
			}
		}
	}
	if h.File == standardStream {
		c.reportf(at+".file", "history may have to be read again, so it cannot be standard input")
	} else if formatOf(h) == "mmdb" {
		c.reportf(at+".file", "a MaxMind database can be a table, but not history")
	}
	c.refuse(at, h, "does not apply to history, which is read once, to its end", "follow")
	c.source(at, h)
	c.bindRepeatable(at, h, "history")
	windowed := slices.ContainsFunc(f.Compute, func(compute Compute) bool { return compute.Over+compute.Delay > 0 })
	if (windowed || f.MaxGap > 0) && !ReadsTopics(h) && !c.timed(at, h) && !c.hasUnread(at) {
		c.reportf(at+".time", "history needs time, the field that holds each row's time, because no input names one")
	}
}

// Histories yields the history of every step that has one, with the step's index.
func Histories(p *Pipeline) iter.Seq2[int, *Source] {
	return func(yield func(int, *Source) bool) {
		for i, step := range p.Steps {
			if f := step.Features; f != nil && f.History != nil && !yield(i, f.History) {
				return
			}
		}
	}
}
