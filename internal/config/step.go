package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// kindSettings is the settings of a kind of step that has checks of its own.
type kindSettings interface {
	// check fills in defaults and reports problems. at is the kind's own path.
	check(c *checker, at string, step *Step)
	// identity returns the table and key that an unnamed step is known by.
	identity() []string
	hasState(c *checker) bool
}

// settingsOfKind returns nil for a kind that is a plain value.
func settingsOfKind(step *Step) kindSettings {
	switch {
	case step.Join != nil:
		return (*joinStep)(step.Join)
	case step.Features != nil:
		return (*featuresStep)(step.Features)
	case step.Window != nil:
		return (*windowStep)(step.Window)
	case step.Dedupe != nil:
		return (*dedupeStep)(step.Dedupe)
	case step.Pair != nil:
		return (*pairStep)(step.Pair)
	case step.Sequence != nil:
		return (*sequenceStep)(step.Sequence)
	case step.Process != nil:
		return (*processStep)(step.Process)
	case step.Rules != nil:
		return (*rulesStep)(step.Rules)
	case step.Parse != nil:
		return (*parseStep)(step.Parse)
	case step.Call != nil:
		return (*callStep)(step.Call)
	case step.Hold != nil:
		return (*holdStep)(step.Hold)
	}
	return nil
}

// Kind returns the setting that says what step does, such as "join".
func Kind(step Step) string {
	if IsKeeper(&step) {
		return KeeperKind
	}
	return cmp.Or(given(&step, stepKinds()...)...)
}

// StepID returns what a step's state is known by, whatever its position: its
// name, else its kind, table and key, as in "join:rates:currency". An
// output's name comes before the kind of its own steps, as in "totals.window:shop".
func StepID(step Step) string {
	if step.Name != "" {
		return step.Name
	}
	id := []string{Kind(step)}
	if kind := settingsOfKind(&step); kind != nil {
		id = append(id, kind.identity()...)
	}
	if branch := BranchOf(&step); branch != "" {
		id[0] = branch + "." + id[0]
	}
	return strings.Join(id, ":")
}

func stepKinds() []string {
	var kinds []string
	for _, s := range settingsOf(reflect.TypeFor[Step]()) {
		if s.is("kind") {
			kinds = append(kinds, s.name)
		}
	}
	return kinds
}

func (c *checker) steps() {
	owners := map[string]string{} // the path of the step that has each ID
	for i := range c.p.Steps {
		step := &c.p.Steps[i]
		at := StepPath(c.p, i)
		if BranchOf(step) != "" {
			before := StepsLeadingTo(c.p, i)
			c.retimed = slices.ContainsFunc(before, func(s Step) bool { return Retimes(s) || s.Window != nil })
			c.narrowed = true
		}
		c.step(at, step)
		if kind := settingsOfKind(step); step.Name == "" && (kind == nil || !kind.hasState(c)) {
			continue
		}
		id := StepID(*step)
		switch owner, taken := owners[id]; {
		case !taken:
			owners[id] = at
		case step.Name != "":
			c.reportf(at+".name", "the name %q is taken by %s", id, owner)
		case c.hasUnread(at) || c.hasUnread(child(at, Kind(*step))):
		case step.Join != nil:
			c.reportf(at+".name", "this step and %s both wait on the same table and key; give one a name, so that their parked events are kept apart", owner)
		default:
			c.reportf(at+".name", "this step and %s are both known as %s; give one a name, so that their state is kept apart", owner, id)
		}
	}
}

func (c *checker) step(at string, step *Step) {
	switch kinds := given(step, stepKinds()...); {
	case len(kinds) == 0 && !c.hasUnread(at):
		c.reportf(at, "a step needs one of %s", list(stepKinds(), "or"))
	case len(kinds) > 1:
		c.reportf(child(at, kinds[1]), "a step does one thing, and this one has both %s and %s; start a new list item with \"- \"", kinds[0], kinds[1])
	}
	if kind := settingsOfKind(step); kind != nil {
		kind.check(c, child(at, Kind(*step)), step)
	}
	if step.Route != "" {
		c.useOutput(at+".route", step.Route)
	}
	if step.Copy != "" {
		c.useOutput(at+".copy", step.Copy)
	}
	c.retimed = c.retimed || setsTime(step.Set) || c.isFaulty(at+".set")
	c.narrowed = c.narrowed || step.Filter != "" || step.Route != ""
}
