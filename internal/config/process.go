package config

import (
	"slices"
	"strings"
)

type processStep Process

func (p *processStep) identity() []string          { return []string{p.Use, strings.Join(p.Key, ",")} }
func (*processStep) hasState(*checker) bool        { return true }
func (*processStep) check(*checker, string, *Step) {}

// UsesGoSteps reports whether p has a process step, whose code may name outputs.
func UsesGoSteps(p *Pipeline) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Process != nil })
}
