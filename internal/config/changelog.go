package config

import (
	"slices"
	"strings"

	"example.com/garnish/internal/data/expr"
)

// The kinds of changelog.
const (
	Debezium = "debezium"
	Upsert   = "upsert"
)

// refuseUpserts reports changelog: upsert on a source that is no topic of an input.
func (c *checker) refuseUpserts(at string, s *Source, why string) {
	if s.Changelog == Upsert {
		c.reportf(at+".changelog", "changelog: upsert %s", why)
	}
}

// countChanges reports aggregates that would count a row once for each change to it.
func (c *checker) countChanges(at string, computes []Compute, step *Step) {
	met := c.stepsUpTo(step)
	afterWindow := slices.ContainsFunc(met[:len(met)-1], func(s Step) bool { return s.Window != nil })
	if afterWindow {
		return
	}
	for _, in := range c.p.Inputs {
		c.countChangesOf(at, computes, &in.Source, "input "+in.Name, met...)
	}
}

func (c *checker) countChangesOf(at string, computes []Compute, s *Source, name string, met ...Step) {
	byOp := opFields{"_op"}.after(s.Set, "")
	if s.Changelog == "" || byOp.areReadBy(s.Where) {
		return
	}
	for _, step := range met {
		if byOp.chooseIn(step) {
			return
		}
		byOp = byOp.after(step.Set, step.When)
	}
	for _, compute := range computes {
		saysWhich := byOp.areReadBy(compute.Where) || byOp.include(compute.Of)
		if compute.Fn != "first" && compute.Fn != "last" && !saysWhich {
			c.reportf(child(at+".compute", compute.Name),
				`%s would count a row again for each update and delete in %s; say by _op which changes count, as in where: _op in ["c", "r"]`, compute.Name, name)
			return
		}
	}
}

// stepsUpTo returns the steps that events have met, up to and including this one.
func (c *checker) stepsUpTo(step *Step) []Step {
	last := 0
	for &c.p.Steps[last] != step {
		last++
	}
	return append(StepsLeadingTo(c.p, last), *step)
}

// opFields are _op and the top-level fields that have been set by it.
type opFields []string

func (f opFields) include(path string) bool {
	root, _, _ := strings.Cut(path, ".")
	return slices.Contains(f, root)
}

func (f opFields) areReadBy(expression string) bool {
	return slices.ContainsFunc(f, func(name string) bool { return readsField(expression, name) })
}

// after returns the fields once a set has been applied under a condition.
func (f opFields) after(set []Assignment, when string) opFields {
	for _, a := range set {
		if f.areReadBy(when) || f.areReadBy(a.Expression) {
			root, _, _ := strings.Cut(a.Field, ".")
			f = append(f, root)
		}
	}
	return f
}

// chooseIn reports whether a step treats events by their kind of change, or by their
// input. A set lets every event through, so it chooses nothing by itself.
func (f opFields) chooseIn(step Step) bool {
	byInput := inputTest.MatchString(step.When) || inputTest.MatchString(step.Filter)
	byWhen := step.Set == nil && f.areReadBy(step.When)
	byKey := step.Features != nil && slices.ContainsFunc(step.Features.Key, f.include) ||
		step.Window != nil && slices.ContainsFunc(step.Window.Key, f.include)
	return byInput || byWhen || byKey || f.areReadBy(step.Filter) || step.Process != nil
}

func readsField(expression, name string) bool {
	program, err := expr.Inspect(expression)
	return err == nil && slices.Contains(program.Fields(), name)
}
