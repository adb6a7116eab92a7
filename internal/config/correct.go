package config

import (
	"slices"
	"time"

	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// If an input has correct, resolving puts a step before all others that keeps its events: the
// keeper. It takes them through the steps that have no state, and does so again when a table changes.

// KeeperKind is the kind, the name and the ID of the keeper.
const KeeperKind = "correct"

// IsKeeper reports whether a step is the keeper.
func IsKeeper(step *Step) bool { return hidden.Get[placement](step).isKeeper }

// Corrects reports whether an input has correct.
func Corrects(p *Pipeline) bool {
	return slices.ContainsFunc(p.Inputs, func(in Input) bool { return in.Correct != nil })
}

// IsCorrected reports whether the keeper takes its events through the step with an index.
func IsCorrected(p *Pipeline, index int) bool {
	step := &p.Steps[index]
	return Corrects(p) && !IsKeeper(step) && !remembers(*step) && !slices.ContainsFunc(StepsLeadingTo(p, index), remembers)
}

// remembers reports whether what a step does to an event depends on the events before it.
func remembers(s Step) bool {
	if s.Rules != nil {
		return AlwaysRemembers(s.Rules)
	}
	return settingsOfKind(&s) != nil && s.Join == nil && s.Parse == nil
}

// countsLastRevisions reports whether a step can take an event out of its state again.
func countsLastRevisions(s Step) bool {
	return s.Window != nil || s.Features != nil || s.Dedupe != nil || s.Pair != nil || s.Sequence != nil
}

// correctionReach returns how far behind an input's newest time an event may be when it
// is revised, if a step then has to count it anew. Otherwise it is 0.
func correctionReach(p *Pipeline, in *Input) time.Duration {
	if in.Correct == nil || !slices.ContainsFunc(p.Steps, countsLastRevisions) {
		return 0
	}
	if lateness := Lateness(p, in); lateness != NeverLate {
		return in.Correct.For + lateness
	}
	return in.Correct.For
}

func (c *checker) correct(at string, in *Input) {
	if in.Correct == nil {
		return
	}
	path := at + ".correct"
	hasDeletes := in.Changelog != "" || TakesRowsAsChanges(&in.Source)
	switch {
	case c.hasUnread(path):
	case len(in.Correct.ID) == 0 && !ReadsTopics(&in.Source):
		c.reportf(path, "this input has no message keys to tell its events apart; name the field that does, as in correct: {id: order_id, for: 7d}")
	case in.Correct.For == 0 && !hasDeletes:
		c.reportf(path, "this input has no deletes, so its events would be kept for ever; set changelog, or say how long, as in correct: {id: order_id, for: 7d}")
	case in.Correct.For > 0 && c.lacksClock(*in):
		c.reportf(path+".for", "for needs event times; set time on this input")
	case len(in.Correct.ID) == 0:
		in.Correct.ID = []string{event.KeyName}
	}
	if looksUp(in.Where) || slices.ContainsFunc(in.Set, assignsLookup) {
		c.reportf(path, "a lookup in the where or set of an input cannot be corrected; make it in a filter or set step")
	}
}

func looksUp(expression string) bool {
	if expression == "" {
		return false
	}
	program, err := expr.Inspect(expression)
	return err == nil && len(program.Tables()) > 0
}

func assignsLookup(a Assignment) bool { return looksUp(a.Expression) }

// ReadsTable reports whether what a step does to an event depends on a table.
func ReadsTable(s Step) bool {
	return s.Join != nil || s.Rules != nil || s.Parse != nil && s.Parse.Table != "" ||
		looksUp(s.Filter) || looksUp(s.When) || slices.ContainsFunc(s.Set, assignsLookup)
}

// corrections comes once the steps are in their places.
func (c *checker) corrections() {
	first := slices.IndexFunc(c.p.Inputs, func(in Input) bool { return in.Correct != nil })
	if first < 0 {
		return
	}
	for i := range c.p.Steps {
		c.correctedStep(i, c.p.Inputs[first].Name)
	}
	for i := range c.p.Inputs {
		c.correctedCounts(&c.p.Inputs[i])
	}
	var keeper Step
	*hidden.Edit[placement](&keeper) = placement{path: child("inputs", c.p.Inputs[first].Name), isKeeper: true}
	c.p.Steps = slices.Insert(c.p.Steps, 0, keeper)
}

func (c *checker) correctedStep(index int, input string) {
	step, at := &c.p.Steps[index], StepPath(c.p, index)
	if step.Name == KeeperKind {
		c.reportf(at+".name", "the name %q is taken by the events that input %q keeps", KeeperKind, input)
	}
	inOwnBranch := func(s Step) bool { return BranchOf(&s) == "" || BranchOf(&s) == BranchOf(step) }
	before := StepsLeadingTo(c.p, index)
	if slices.ContainsFunc(before, func(s Step) bool { return s.Window != nil && s.When == "" && inOwnBranch(s) }) {
		return // it gets the window's results, and no corrected event
	}
	corrected := IsCorrected(c.p, index)
	switch {
	case remembers(*step) && !countsLastRevisions(*step):
		c.reportf(at, "input %q has correct, and %s cannot take back an event that is revised; move it to a pipeline that reads this one's output", input, Kind(*step))
	case Retimes(*step):
		c.reportf(at+".set._time", "input %q has correct, so its events need their times before the first step; set time on the input", input)
	case !corrected && ReadsTable(*step):
		c.reportf(at, "input %q has correct, and what this step takes from a table cannot be corrected in or after a step with state; look it up before that step", input)
	case corrected && step.Join != nil:
		c.correctedJoin(at+".join", step.Join, input)
	}
}

func (c *checker) correctedJoin(at string, j *Join, input string) {
	if slices.ContainsFunc(c.p.Tables, func(t Table) bool { return t.Name == j.Table && t.OnDemand != nil }) {
		c.reportf(at+".table", "input %q has correct, and the on_demand table %q does not tell when its rows change; load it with refresh, or follow it", input, j.Table)
	}
	if j.Wait != nil {
		c.refuse(at+".wait", j.Wait, "does not apply with correct, where each id waits by itself for as long as for says", "max_per_key", "keep_order")
	}
}

// correctedCounts checks that the steps with state still have an event when it is revised.
func (c *checker) correctedCounts(in *Input) {
	counter := slices.IndexFunc(c.p.Steps, countsLastRevisions)
	if in.Correct == nil || counter < 0 {
		return
	}
	at, kind := child("inputs", in.Name), Kind(c.p.Steps[counter])
	switch {
	case in.Correct.For == 0:
		c.reportf(at+".correct", "%s can count a revision in place of an event only within late_limit; say how long events are corrected, as in correct: {for: 7d}", kind)
	case LateLimit(c.p, in) < correctionReach(c.p, in):
		c.reportf(at+".late_limit", "%s can count a revision in place of an event only within late_limit; leave that out, or raise it to %v", kind, correctionReach(c.p, in))
	}
}
