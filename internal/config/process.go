package config

import (
	"slices"
	"strings"
)

type processStep Process

func (p *processStep) identity() []string   { return []string{p.Use, strings.Join(p.Key, ",")} }
func (*processStep) hasState(*checker) bool { return true }

func (p *processStep) check(c *checker, at string, step *Step) {
	if p.History != nil {
		p.HistoryOf = c.historyOf(at+".history_of", p.HistoryOf, step.When, nil)
		c.history(at+".history", p.History, false)
	} else if !c.isFaulty(at + ".history") {
		c.refuse(at, p, "needs history", "history_of")
	}
}

// UsesGoSteps reports whether p has a process step, whose code may name outputs.
func UsesGoSteps(p *Pipeline) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Process != nil })
}
