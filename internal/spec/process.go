package spec

import (
	"slices"
	"strings"
)

// Process runs a step that is written in Go.
type Process struct {
	Key  []string `setting:"key" doc:"The field or fields that state and timers are kept by. Default: one key for all events."`
	Use  string   `setting:"use" is:"required" doc:"The name of a Go step in this program."`
	With With     `setting:"with" doc:"That step's own settings."`
	Keeping
}

func (p *Process) identity() []string          { return []string{p.Use, strings.Join(p.Key, ",")} }
func (*Process) hasState(*checker) bool        { return true }
func (*Process) check(*checker, string, *Step) {}
func (*Process) usesGo() bool                  { return true }

// hasGoSteps reports whether code that is not known yet may name outputs.
func hasGoSteps(p *Pipeline) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool {
		kind, ok := settingsOfKind(&step).(interface{ usesGo() bool })
		return ok && kind.usesGo()
	})
}

// SettleDefaultOutput chooses the output for the end of the chain, where that had
// to wait for the outputs that Go steps name. It changes p but nothing that p
// points to, and keeps the order of the outputs. Its error is Problems.
func SettleDefaultOutput(p *Pipeline, named []string) error {
	if p.unnamedOutputs == nil {
		return nil
	}
	unused := slices.DeleteFunc(slices.Clone(p.unnamedOutputs), func(name string) bool { return slices.Contains(named, name) })
	p.Outputs, p.unnamedOutputs = slices.Clone(p.Outputs), nil
	c := &checker{findings: newFindings(), p: p}
	if c.chooseDefault(unused); len(unused) == 0 && p.Runner == "kafka" {
		c.reportf("outputs", "steps name every output, so none is left for the end of the chain; add one, or set default: true on one")
	}
	return c.err(p)
}

// Suggest ends a message about a wrong name with the nearest right one, or with all.
func Suggest(name string, candidates []string) string { return suggest(name, candidates) }
