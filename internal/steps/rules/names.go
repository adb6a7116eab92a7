package rules

import (
	"fmt"
	"slices"
	"sync"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/rulebook"
)

// names checks the names that rules read: those of the first rules along with the
// pipeline's own, and those of a later rule before it is put in force.
type names struct {
	fromLog bool

	mu sync.Mutex
	// before is the point of the chain before the step, or nil until that is known.
	before *scope.Scope
	// after also has the fields that rules set, which their assignments can read.
	after *scope.Scope
}

func newNames(table *config.Table) *names { return &names{fromLog: table.Follow || table.Topic != ""} }

// settle takes the point of the chain before the step.
func (n *names) settle(shapes *scope.Scope, live bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.before = shapes.Fork(shapes.Events.Clone())
	n.after = shapes.Fork(shapes.Events.Clone())
	if live && !shapes.Events.Closed {
		shapes.Watch.KeepSampling()
	}
}

// readAll tells shapes of the names that the first rules lack, once for each.
func (n *names) readAll(shapes *scope.Scope, rules []*rulebook.Rule[rule]) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range rules {
		n.addFields(&r.Compiled)
	}
	told := map[string]bool{}
	for _, r := range rules {
		for _, lack := range n.lacks(&r.Compiled) {
			name := lack.Table + " " + lack.Path.String()
			if !told[name] {
				told[name] = true
				lack.Setting, lack.Within, lack.Skippable = "table", fmt.Sprintf("rule %q: %s", r.ID, lack.Setting), n.fromLog
				shapes.Lacks = append(shapes.Lacks, lack)
			}
		}
	}
}

// checkChange fails the row of a later rule that misspells a name. It looks out for
// the names that are merely absent so far.
func (n *names) checkChange(row *rulebook.Row, r *rule) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.before == nil {
		return
	}
	n.addFields(r)
	if len(n.lacks(r)) == 0 {
		return
	}
	recent := n.before.Watch.Sample()
	n.before.Events.Cover(recent)
	n.after.Events.Cover(recent)
	// A table may have gained columns since its shape was taken.
	lacks := slices.DeleteFunc(n.lacks(r), func(l scope.Lack) bool { return l.Table != "" && !l.Fixed })
	if at := slices.IndexFunc(lacks, func(l scope.Lack) bool { return l.Wrong() }); at >= 0 {
		row.Failf(lacks[at].Setting, "%s", lacks[at].Explain("the events"))
		return
	}
	for _, lack := range lacks {
		if !lack.Inner {
			n.before.Watch.Add(shape.Wanted{Path: lack.Path, Setting: "rules.table", Within: "a rule that came later"})
		}
	}
}

func (n *names) addFields(r *rule) {
	for _, a := range r.set {
		if a.field.EditsRecord() {
			continue
		}
		fields, known := a.fields()
		for _, field := range fields {
			n.after.Events.At(field)
		}
		if !known {
			n.after.Events.Blur()
		}
	}
}

// lacks returns the names that a rule reads in vain, each with its column for a setting.
func (n *names) lacks(r *rule) []scope.Lack {
	at := n.before.Fork(n.before.Events)
	r.memory.readNames(at)
	at.Events = r.memory.addNames(n.before.Events)
	at.Evaluate("when", r.when)
	at.Events = r.memory.addNames(n.after.Events)
	for _, a := range r.set {
		at.Evaluate("set."+a.field.String(), a.value)
	}
	for i := range at.Lacks {
		lack := &at.Lacks[i]
		lack.Inner = lack.Table == "" && lack.Depth > 0 && n.before.Events.Lacks(lack.Path[:lack.Depth]) != nil
	}
	return at.Lacks
}
