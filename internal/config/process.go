package config

import (
	"slices"
	"strings"
)

// Process runs a step that is written in Go.
type Process struct {
	Key  []string `setting:"key" is:"key" doc:"The field or fields that state and timers are kept by. Default: one key for all events."`
	Use  string   `setting:"use" is:"required" doc:"The name of a Go step in this program."`
	With With     `setting:"with" doc:"That step's own settings."`
	Keeping
}

func (p *Process) identity() []string          { return []string{p.Use, strings.Join(p.Key, ",")} }
func (*Process) hasState(*checker) bool        { return true }
func (*Process) check(*checker, string, *Step) {}

// UsesGoSteps reports whether p has a process step, whose code may name outputs.
func UsesGoSteps(p *Pipeline) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Process != nil })
}
