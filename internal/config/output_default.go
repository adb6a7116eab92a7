package config

import (
	"slices"
	"strings"
)

// defaultOutput marks the one output that takes the end of the chain.
func (c *checker) defaultOutput() {
	var chosen *Output
	var unused []string
	for i, out := range c.p.Outputs {
		switch {
		case out.Default && chosen != nil:
			c.reportf(child("outputs", out.Name)+".default", "only one output can be the default, and %q already is", chosen.Name)
		case out.Default:
			chosen = &c.p.Outputs[i]
		case !c.usedOutputs[out.Name]:
			unused = append(unused, out.Name)
		}
	}
	editPipeline(c.p).unnamedOutputs = nil
	switch {
	case chosen != nil || c.outputUseUnknown():
	case len(unused) > 0 && UsesGoSteps(c.p):
		editPipeline(c.p).unnamedOutputs = unused
	default:
		c.chooseDefault(unused)
	}
}

// chooseDefault takes the outputs that nothing names.
func (c *checker) chooseDefault(unused []string) {
	switch len(unused) {
	case 0:
		c.defaultToStandardOutput()
	case 1:
		c.p.Outputs[c.outputIndex(unused[0])].Default = true
	default:
		aside := ""
		if slices.ContainsFunc(c.p.Steps, func(s Step) bool { return s.Rules != nil }) {
			aside = " (a rule's route does not count, since rules change)"
		}
		c.reportf(child("outputs", unused[1])+".default", "nothing names the outputs %s%s; set default: true on the one that takes the end of the chain", list(unused, "and"), aside)
	}
}

// outputUseUnknown reports whether a setting that could not be understood may
// have been meant to name an output or to choose the default.
func (c *checker) outputUseUnknown() bool {
	for path := range c.unread {
		name := leaf(path)
		_, inStep, isInStep := strings.Cut(path, "steps[")
		if name == "steps" || isInStep && strings.Count(inStep, ".") <= 1 && name != "when" ||
			name == "on_miss" || name == "on_fail" || name == "on_error" || name == "default" {
			return true
		}
	}
	return c.usesUnknownOutput
}

// defaultToStandardOutput shares an output that is already there, since two
// writers would cut into each other's lines.
func (c *checker) defaultToStandardOutput() {
	for i, out := range c.p.Outputs {
		if out.File != standardStream {
			continue
		}
		if out.Format != "jsonl" {
			c.reportf(child("outputs", out.Name)+".format", "the end of the chain goes to standard output as jsonl, and would mix with this %s; add an output for it, or set default: true here", out.Format)
		}
		c.p.Outputs[i].Default = true
		return
	}
	name := "stdout"
	for c.outputIndex(name) >= 0 {
		name += "_"
	}
	c.p.Outputs = append(c.p.Outputs, Output{Name: name, File: standardStream, Format: "jsonl", Default: true})
}

func (c *checker) outputIndex(name string) int {
	return slices.IndexFunc(c.p.Outputs, func(out Output) bool { return out.Name == name })
}

// SettleDefaultOutput chooses the output for the end of the chain, where that had
// to wait for the outputs that Go steps name. It changes p but nothing that p
// points to, and keeps the order of the outputs. Its error is Problems.
func SettleDefaultOutput(p *Pipeline, named []string) error {
	if ofPipeline(p).unnamedOutputs == nil {
		return nil
	}
	unused := slices.DeleteFunc(slices.Clone(ofPipeline(p).unnamedOutputs), func(name string) bool { return slices.Contains(named, name) })
	p.Outputs = slices.Clone(p.Outputs)
	editPipeline(p).unnamedOutputs = nil
	c := &checker{findings: newFindings(), p: p}
	c.chooseDefault(unused)
	if len(unused) == 0 && p.Runner == "kafka" {
		c.reportf("outputs", "steps name every output, so none is left for the end of the chain; add one, or set default: true on one")
	}
	return c.err(p)
}
