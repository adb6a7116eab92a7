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
		switch {
		case compute.Over > 0:
			c.needClock(path+".over", "over", step)
		case compute.Delay > 0:
			c.needClock(path+".delay", "delay", step)
		case compute.HalfLife > 0:
			c.needClock(path+".half_life", "half_life", step)
		}
		if f.TTL > 0 && f.TTL-compute.Delay < compute.Over {
			c.reportf(at+".ttl", "ttl would clear events that are still in the window of %s; make it at least as long as over plus delay, or remove it: a key that no window needs is cleared anyway", compute.Name)
		}
	}
	c.countChanges(at, f.Compute, step)
	if f.TTL > 0 {
		c.needClock(at+".ttl", "ttl", step)
	}
	if f.Ordered {
		c.needTimes(at+".ordered", "ordered", step, func(in Input) bool { return !c.hasEventTimes(&in) })
	}
	if f.History != nil {
		f.HistoryOf = c.historyOf(at+".history_of", f.HistoryOf, step.When, f.Compute)
		windowed := slices.ContainsFunc(f.Compute, func(compute Compute) bool { return compute.Over+compute.Delay > 0 || compute.HalfLife > 0 })
		c.history(at+".history", f.History, windowed || f.MaxGap > 0)
		c.countChangesOf(at, f.Compute, f.History, "the history")
	} else if !c.isFaulty(at + ".history") {
		c.refuse(at, f, "needs history, whose end it is measured from", "max_gap")
		c.refuse(at, f, "needs history", "history_of")
	}
}

// historyOf returns the input that a history is the past of.
func (c *checker) historyOf(at, named, when string, computed []Compute) string {
	var names []string
	for _, in := range c.p.Inputs {
		names = append(names, in.Name)
	}
	if named != "" && !slices.Contains(names, named) && !c.isFaulty("inputs") {
		c.reportf(at, "there is no input %q; the inputs are %s", named, strings.Join(names, ", "))
	}
	if named != "" || len(names) == 0 {
		return named
	}
	chosen := slices.IndexFunc(names, func(name string) bool { return asksForInput(when, name) })
	if chosen < 0 {
		chosen = slices.IndexFunc(names, func(name string) bool {
			return !slices.ContainsFunc(computed, func(compute Compute) bool { return !asksForInput(compute.Where, name) })
		})
	}
	return names[max(chosen, 0)]
}

// asksForInput reports whether an expression has the comparison _input == name.
func asksForInput(expression, name string) bool {
	plain := strings.NewReplacer(" ", "", "'", `"`).Replace(expression)
	return strings.Contains(plain, `_input=="`+name+`"`) || strings.Contains(plain, `"`+name+`"==_input`)
}

func (c *checker) history(at string, h *Source, needsTimes bool) {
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
	switch {
	case h.File == standardStream:
		c.reportf(at+".file", "history may have to be read again, so it cannot be standard input")
	case h.Kinesis != nil:
		c.reportf(at+".kinesis", "a Kinesis stream can be an input, but not history; to read its past, set start on the input")
	case formatOf(h) == "mmdb":
		c.reportf(at+".file", "a MaxMind database can be a table, but not history")
	}
	c.refuse(at, h, "does not apply to history, which is read once, to its end", "follow")
	c.source(at, h)
	c.bindRepeatable(at, h, "history")
	if needsTimes && !ReadsTopics(h) && !c.timed(at, h) && !c.hasUnread(at) {
		c.reportf(at+".time", "history needs time, the field that holds each row's time, because no input names one")
	}
}

// Histories yields the history of every step that has one, with the step's index.
func Histories(p *Pipeline) iter.Seq2[int, *Source] {
	return func(yield func(int, *Source) bool) {
		for i := range p.Steps {
			history, _ := HistoryOf(p, &p.Steps[i])
			if history != nil && !yield(i, history) {
				return
			}
		}
	}
}

// HistoryOf returns a step's history or nil, and the input whose past that is.
func HistoryOf(p *Pipeline, step *Step) (history *Source, input string) {
	switch {
	case step.Features != nil:
		return step.Features.History, step.Features.HistoryOf
	case step.Process != nil:
		return step.Process.History, step.Process.HistoryOf
	case step.Rules == nil:
		return nil, ""
	}
	for i, in := range p.Inputs {
		if i == 0 || asksForInput(step.When, in.Name) {
			input = in.Name
		}
	}
	return step.Rules.History, input
}
