package config

import (
	"iter"
	"slices"

	"example.com/garnish/internal/base/hidden"
)

// An output's own steps are its branch. Resolving lays the branches out in Pipeline.Steps, after
// the main chain and in the order of the outputs, and ends each part with a route to its output.
// A branch sends events only to later ones, so every event meets its steps in that order.

// placement says where a step that resolving has added to Pipeline.Steps comes from.
type placement struct {
	branch string // "" in the main chain
	path   string // "" if the step was there already
	isExit bool
	// isKeeper marks the step that keeps the events of inputs with correct.
	isKeeper bool
}

// BranchOf returns the output that has a step, or "" if that is in the main chain.
func BranchOf(step *Step) string { return hidden.Get[placement](step).branch }

// IsExit reports whether a step is the route that ends a branch, or the main chain before one.
func IsExit(step *Step) bool { return hidden.Get[placement](step).isExit }

// StepPath returns the path of the settings of the step with an index.
func StepPath(p *Pipeline, index int) string {
	if path := hidden.Get[placement](&p.Steps[index]).path; path != "" {
		return path
	}
	if IsKeeper(&p.Steps[0]) {
		index--
	}
	return item("steps", index)
}

// HasBranches reports whether any output has steps.
func HasBranches(p *Pipeline) bool {
	return slices.ContainsFunc(p.Outputs, func(out Output) bool { return len(out.Steps) > 0 })
}

// Feeds reports whether events may pass from one branch to another that is the same or later.
func Feeds(p *Pipeline, earlier, later string) bool {
	sendsOn := func(s Step) bool {
		return BranchOf(&s) == earlier && !IsExit(&s) && (s.Rules != nil || s.Process != nil || OutputOf(&s) != "")
	}
	return earlier == "" || earlier == later || slices.ContainsFunc(p.Steps, sendsOn)
}

// StepsLeadingTo returns the steps that an event may have been through when it reaches the one with an index.
func StepsLeadingTo(p *Pipeline, index int) []Step {
	isAside := func(s Step) bool { return !Feeds(p, BranchOf(&s), BranchOf(&p.Steps[index])) }
	return slices.DeleteFunc(slices.Clone(p.Steps[:index]), isAside)
}

// OutputOf returns the output that a step's settings send events to, or "".
func OutputOf(s *Step) string {
	name := s.Route + s.Copy
	switch {
	case s.Join != nil:
		name = s.Join.OnMiss
	case s.Parse != nil:
		name = s.Parse.OnMiss
	case s.Window != nil:
		name = s.Window.Late
	case s.Call != nil:
		name = s.Call.OnFail
	}
	if slices.Contains(missActions, name) || s.Call != nil && slices.Contains(failActions, name) {
		return ""
	}
	return name
}

// writtenSteps yields the steps of the main chain and of the outputs, before they are laid out.
func (c *checker) writtenSteps() iter.Seq[Step] {
	steps := slices.Clone(c.p.Steps)
	for _, out := range c.p.Outputs {
		steps = append(steps, out.Steps...)
	}
	return slices.Values(steps)
}

// forgetLayout makes a resolved pipeline fit to be resolved again.
func (c *checker) forgetLayout() {
	c.p.Steps = slices.DeleteFunc(c.p.Steps, func(s Step) bool { return hidden.Get[placement](&s).path != "" })
}

func (c *checker) layOutBranches() {
	for _, out := range c.p.Outputs {
		for i, step := range out.Steps {
			*hidden.Edit[placement](&step) = placement{branch: out.Name, path: item(child("outputs", out.Name)+".steps", i)}
			c.p.Steps = append(c.p.Steps, step)
		}
	}
}

// branches comes once the steps have been checked, and the default output has been chosen.
func (c *checker) branches() {
	if !HasBranches(c.p) {
		return
	}
	if errors := c.outputIndex(c.p.OnError); errors >= 0 {
		c.refuse(child("outputs", c.p.OnError), &c.p.Outputs[errors], "do not apply to the on_error output, whose reports must not fail", "steps")
	}
	c.branchOrder()
	c.branchTimes()
	end := slices.IndexFunc(c.p.Outputs, func(out Output) bool { return out.Default })
	if end >= 0 {
		c.addExits(c.p.Outputs[end].Name)
	} else if len(c.problems) == 0 {
		c.reportf("outputs", "with both steps in Go and outputs that have steps, set default: true on the output that takes the end of the chain")
	}
}

func (c *checker) branchOrder() {
	for i := range c.p.Steps {
		step := &c.p.Steps[i]
		to := c.outputIndex(OutputOf(step))
		switch from := c.outputIndex(BranchOf(step)); {
		case to < 0 || to > from || len(c.p.Outputs[to].Steps) == 0:
		case to == from:
			c.reportf(StepPath(c.p, i), "the steps of output %q cannot send events to that output; those that are left at their end go there", BranchOf(step))
		default:
			c.reportf(StepPath(c.p, i), "output %q has steps, so it must be listed after output %q, whose steps send events to it", OutputOf(step), BranchOf(step))
		}
	}
}

// branchTimes keeps to one event time, since all branches have the same watermark.
func (c *checker) branchTimes() {
	hasState := func(s Step) bool {
		kind := settingsOfKind(&s)
		return kind != nil && s.Call == nil && kind.hasState(c)
	}
	if !slices.ContainsFunc(c.p.Steps, hasState) {
		return
	}
	branched := false
	for i := range c.p.Steps {
		step := &c.p.Steps[i]
		if Retimes(*step) && (branched || BranchOf(step) != "") {
			c.reportf(StepPath(c.p, i)+".set._time", "all branches go by one time, so _time must be set before any event is sent to an output that has steps")
		}
		to := c.outputIndex(OutputOf(step))
		branched = branched || to >= 0 && len(c.p.Outputs[to].Steps) > 0
	}
}

func (c *checker) addExits(end string) {
	exit := func(branch, output, path string) Step {
		step := Step{Route: output}
		*hidden.Edit[placement](&step) = placement{branch: branch, path: path, isExit: true}
		return step
	}
	inBranch := func(s Step) bool { return BranchOf(&s) != "" }
	first := slices.IndexFunc(c.p.Steps, inBranch)
	steps := append(slices.Clone(c.p.Steps[:first]), exit("", end, "steps"))
	rest := c.p.Steps[first:]
	for _, out := range c.p.Outputs {
		if count := len(out.Steps); count > 0 {
			steps = append(steps, rest[:count]...)
			steps = append(steps, exit(out.Name, out.Name, child("outputs", out.Name)))
			rest = rest[count:]
		}
	}
	c.p.Steps = steps
}
