package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/task/operator"
)

const (
	maxAssignments = 256
	nowhere        = -1
)

// rule is one compiled row.
type rule struct {
	effect
	when   *expr.Program
	guards []expr.Guard
	memory *memory // nil unless it remembers
}

// effect is what a rule does where its condition holds.
type effect struct {
	from, until event.Time // the end is excluded
	set         []assignment
	route       int32 // an output, or nowhere
	drop        bool
}

// compiler compiles the rules of one step. Those that are there before the first
// event add their fields to the pipeline's layout; later ones, to a wider copy.
type compiler struct {
	env      *operator.Env
	settings *config.Rules
	names    *names
	pool     *features.Pool
	// obstacle is nil, or says why the step can have no state.
	obstacle atomic.Pointer[string]

	wider     *event.Layout // never sealed
	published *event.Layout // the last copy of wider that an index was given

	recent      *sample
	trials      *event.Batch // see trialBatch
	trialFields int          // in its layout
}

func (c *compiler) kind() rulebook.Kind[rule, index] {
	return rulebook.Kind[rule, index]{Noun: "rule", Compile: c.compile, Try: c.try, Remembers: remembers, Index: c.index, Terms: c.terms()}
}

func (c *compiler) terms() string {
	terms := fmt.Append(nil, c.settings.Into, c.timed(), config.AlwaysRemembers(c.settings))
	for _, field := range c.settings.Key {
		terms = fmt.Appendf(terms, " key %q", field)
	}
	for i := range c.env.Pipeline.Steps {
		step := &c.env.Pipeline.Steps[i]
		terms = fmt.Appendf(terms, " %q %t", config.StepID(*step), config.Retimes(*step))
	}
	for _, output := range c.env.Pipeline.Outputs {
		terms = fmt.Appendf(terms, " %q", output.Name)
	}
	for _, use := range c.env.Tables {
		terms = fmt.Appendf(terms, " %q %t", use.Spec.Name, isWhole(use.Spec))
	}
	return string(terms)
}

func (c *compiler) timed() bool {
	p := c.env.Pipeline
	return slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return config.Timed(p, &in) })
}

func isWhole(t *config.Table) bool { return t.OnDemand == nil && !t.Sharded }

func (c *compiler) compile(row *rulebook.Row) (r rule, bytes int64) {
	r.memory = c.memory(row)
	layout := c.env.Layout
	if r.memory != nil {
		layout = c.conditionLayout() // which has its aggregates
	}
	r.set = c.assignments(row, layout)
	r.route = int32(c.route(row))
	r.drop = row.Bool("drop", false)
	if r.drop && r.route != nowhere {
		row.Failf("drop", "an event cannot be both dropped and routed; keep one")
	}
	r.from = row.Time("valid_from", event.NoTime)
	r.until = row.Time("valid_until", event.MaxTime)
	switch {
	case r.from > r.until:
		row.Failf("valid_until", "it is before valid_from; swap them")
	case r.from != event.NoTime && !c.timed():
		row.Failf("valid_from", "it goes by event time, and the events have none; set time on the input")
	case r.until != event.MaxTime && !c.timed():
		row.Failf("valid_until", "it goes by event time, and the events have none; set time on the input")
	}
	r.when = c.condition(row, r.set)
	if r.when != nil {
		r.guards = slices.DeleteFunc(r.when.Guards(), r.memory.isReadBy)
		bytes = r.when.Bytes() + r.memory.bytes()
	}
	for _, a := range r.set {
		bytes += a.value.Bytes() + packedBytes
	}
	c.names.checkChange(row, &r)
	return r, bytes + packedBytes
}

// condition is read last. A rule without one fires for every event, so it must be
// plain that none was meant.
func (c *compiler) condition(row *rulebook.Row, set []assignment) *expr.Program {
	const remedy = "write a condition, or true for every event"
	text := row.Text("when")
	if text == "" {
		text = "true"
		if row.Has("when") {
			row.Failf("when", "it is empty; "+remedy)
		} else if unknown := row.Unknown(); unknown != nil {
			row.Failf("when", "it is missing, and the column %q means nothing; "+remedy, unknown[0])
		} else if slices.ContainsFunc(set, func(a assignment) bool { return a.field.String() == "when" }) {
			row.Failf("when", "it is inside set; move it out, or write true for every event")
		}
	}
	program := c.expression(row, "when", text, c.conditionLayout())
	if program != nil {
		if err := program.CheckCondition(); err != nil {
			row.Failf("when", "%w", err)
		}
	}
	return program
}

// conditionLayout returns a layout that still takes names.
func (c *compiler) conditionLayout() *event.Layout {
	if !c.env.Layout.Sealed() {
		return c.env.Layout
	}
	if c.wider == nil {
		c.wider = c.env.Layout.Clone()
	}
	return c.wider
}

func (c *compiler) expression(row *rulebook.Row, column, text string, layout *event.Layout) *expr.Program {
	program, err := expr.Compile(text, layout)
	if located, ok := errors.AsType[*expr.Error](err); ok {
		row.Failf(fmt.Sprintf("%s, column %d", column, located.Offset+1), "%w", err)
		return nil
	}
	for _, name := range program.Tables() {
		var names []string
		for _, use := range c.env.Tables {
			names = append(names, use.Spec.Name)
		}
		if at := slices.Index(names, name); at < 0 {
			row.Failf(column, "there is no table %q%s", name, config.Suggest(name, names))
		} else if !isWhole(c.env.Tables[at].Spec) {
			row.Failf(column, "lookup cannot reach table %q, which is on_demand or sharded; join it in an earlier step", name)
		}
	}
	return program.Frugal()
}

func (c *compiler) route(row *rulebook.Row) int {
	name := row.Text("route")
	if name == "" {
		return nowhere
	}
	outputs, number := c.env.Pipeline.Outputs, c.env.Output(name)
	if number < 0 {
		var names []string
		for _, output := range outputs {
			names = append(names, output.Name)
		}
		row.Failf("route", "there is no output %q%s", name, config.Suggest(name, names))
	} else if outputs[number].Default {
		row.Warnf("route", "it routes to %s, which also takes the end of the chain; to keep the two apart, set default: true on another output", name)
	}
	return number
}

func (c *compiler) assignments(row *rulebook.Row, layout *event.Layout) (set []assignment) {
	object := row.Value("set")
	if object != nil && object[0] == '"' {
		object = []byte(strings.TrimSpace(string(event.Text(object))))
		if err := event.Validate(object); err != nil {
			row.Failf("set", `%w; write {"field": "expression"}`, err)
			return nil
		}
	}
	if !event.IsNull(object) && object[0] != '{' {
		row.Failf("set", "a map of fields to expressions is needed, not %s", event.KindOf(object))
	}
	for field, value := range event.Members(object) {
		set = c.appendAssignment(set, row, layout, string(event.Text(field)), value)
	}
	for field, value := range row.Under("set") {
		set = c.appendAssignment(set, row, layout, field, value)
	}
	return set
}

func (c *compiler) appendAssignment(set []assignment, row *rulebook.Row, layout *event.Layout, field string, value []byte) []assignment {
	switch column, text := "set."+field, string(event.Text(value)); {
	case field == "":
		row.Failf("set", "a field has an empty name")
	case field == "_time":
		row.Failf(column, "a rule cannot re-time an event; use a set step")
	case overlap(field, c.settings.Into):
		row.Failf(column, "the step puts the ids of the rules in %s; choose another field", c.settings.Into)
	case value[0] == '{' || value[0] == '[':
		row.Failf(column, "an expression is needed, not %s; put it in quotes", event.KindOf(value))
	case len(set) == maxAssignments:
		row.Failf("set", "a rule may set at most %d fields", maxAssignments)
	default:
		row.Means(column, text)
		if program := c.expression(row, column, text, layout); program != nil {
			return append(set, assignment{field: c.env.Layout.Path(field), constant: program.Constant(), value: program, merges: field == config.WholeEvent})
		}
	}
	return set
}

// overlap reports whether two dotted paths are the same, or one is within the other.
func overlap(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return strings.HasPrefix(b, a) && (len(a) == len(b) || b[len(a)] == '.')
}
