package spec

import (
	"cmp"
	"reflect"
	"strings"
)

// Step is one link of the chain. Exactly one of its kinds is set.
type Step struct {
	Name string `setting:"name" doc:"Names the step in reports and its state across edits."`
	When string `setting:"when" is:"expression" doc:"Events for which this is not true skip the step."`

	Join    *Join        `setting:"join" is:"kind" doc:"Adds a table's row to the event."`
	Set     []Assignment `setting:"set" is:"kind" doc:"Sets fields, in order. Setting _time re-times the event."`
	Remove  []string     `setting:"remove" is:"kind" doc:"Removes fields."`
	Filter  string       `setting:"filter" is:"kind expression" doc:"Keeps only the events for which this is true."`
	Explode string       `setting:"explode" is:"kind" doc:"Makes an event for each element of this array field."`
	Route   string       `setting:"route" is:"kind" doc:"Sends the event to this output, where it leaves the chain."`
	Copy    string       `setting:"copy" is:"kind" doc:"Writes the event to this output, and lets it go on."`
}

// Kind returns the setting that says what step does, such as "join".
func Kind(step Step) string { return cmp.Or(given(&step, stepKinds()...)...) }

// StepID returns what a step's state is known by, whatever its position: its
// name, else its kind, table and key, as in "join:rates:currency".
func StepID(step Step) string {
	switch {
	case step.Name != "":
		return step.Name
	case step.Join != nil:
		return "join:" + step.Join.Table + ":" + strings.Join(step.Join.Key, ",")
	}
	return Kind(step)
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
		step, at := &c.p.Steps[i], item("steps", i)
		c.step(at, step)
		if step.Name == "" && !c.parks(step.Join) {
			continue
		}
		id := StepID(*step)
		switch owner, taken := owners[id]; {
		case !taken:
			owners[id] = at
		case step.Name != "":
			c.reportf(at+".name", "the name %q is taken by %s", id, owner)
		case !c.hasUnread(at) && !c.hasUnread(at+".join"):
			c.reportf(at+".name", "this step and %s both wait on the same table and key; give one a name, so that their parked events are kept apart", owner)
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
	if step.Join != nil {
		c.join(at+".join", step)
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
