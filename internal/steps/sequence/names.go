package sequence

import (
	"fmt"
	"slices"
	"sync"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/rulebook"
)

// Reshape implements operator.Step. Of a table, it goes by the patterns that are there at the start.
func (s *Step) Reshape(shapes *scope.Scope) error {
	shapes.Read("key", s.Fields...)
	s.late.Reshape(shapes)
	events := shapes.Events
	result := &shape.Shape{Closed: s.book == nil}
	for _, field := range s.Fields {
		result.Put(field, shape.Cell(), true)
	}
	if s.book == nil {
		only := s.fixed.patterns[0]
		shapes.Lacks = append(shapes.Lacks, only.lacks(shapes)...)
		only.putItems(result, events, len(only.items), true)
	} else {
		result.Put(config.SequenceID, shape.Cell(), true)
		s.reshapeRows(shapes, result)
	}
	if s.reviser != nil {
		result.Put(config.Deleted, shape.Cell(), true)
	}
	if !shapes.Certain {
		result.Merge(events)
		result.Sampled = events.Sampled
	}
	*events = *result
	return nil
}

func (s *Step) reshapeRows(shapes *scope.Scope, result *shape.Shape) {
	s.names.settle(shapes, config.Live(s.env.Pipeline))
	table := s.env.Table(s.settings.Table).Spec
	for _, row := range s.book.Latest().Rules {
		p := &row.Compiled
		p.putItems(result, shapes.Events, len(p.items), false)
		for _, lack := range p.lacks(shapes) {
			lack.Within = fmt.Sprintf("sequence %q: %s", row.ID, lack.Setting)
			lack.Setting = "table"
			lack.Skippable = table.Follow || table.Topic != ""
			shapes.Lacks = append(shapes.Lacks, lack)
		}
	}
}

// putItems gives a shape the fields of the items before one.
func (p *pattern) putItems(into, events *shape.Shape, end int, certain bool) {
	for i, it := range p.items[:end] {
		switch {
		case it.isList:
			list := shape.Cell()
			list.Observe([]byte("[null]"))
			*list.Element() = *events.Clone()
			into.Put(p.Match[i].Name, list, certain)
		case it.max > 0:
			into.Put(p.Match[i].Name, events, certain)
		}
	}
}

// lacks returns the names that the conditions read in vain.
func (p *pattern) lacks(before *scope.Scope) (lacks []scope.Lack) {
	for i, it := range p.items {
		at := before.Fork(before.Events.Clone())
		p.putItems(at.Events, before.Events, i, true)
		at.Evaluate(it.setting, it.when)
		for _, lack := range at.Lacks {
			isRead := func(earlier int) bool { return p.Match[earlier].Name == lack.Path[0] }
			isNamed := func(other config.SequenceItem) bool { return other.Name == lack.Path[0] }
			switch {
			case lack.Table != "":
			case slices.ContainsFunc(it.reads, isRead):
				lack = withinItem(lack, p.items[slices.IndexFunc(p.Match, isNamed)].isList)
			case slices.ContainsFunc(p.Match[i:], isNamed):
				lack.Advice = "a condition can read only the items before its own"
			}
			lacks = append(lacks, lack)
		}
	}
	return lacks
}

// withinItem takes a name that an earlier item lacks. If that may be merely rare, it becomes the
// name in the item's events, since those are what the step's Watch sees.
func withinItem(lack scope.Lack, isList bool) scope.Lack {
	outer := 1
	if isList {
		outer++ // the index
	}
	if lack.Wrong() || lack.Depth < outer {
		lack.Inner = true
		return lack
	}
	inEvents := *lack.Lack
	inEvents.Path = lack.Path[outer:]
	inEvents.Depth -= outer
	lack.Lack = &inEvents
	return lack
}

// names checks what the patterns read that come while the pipeline runs.
type names struct {
	mu     sync.Mutex
	before *scope.Scope // the point of the chain before the step, or nil until that is known
}

func (n *names) settle(shapes *scope.Scope, live bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.before = shapes.Fork(shapes.Events.Clone())
	if live && !shapes.Events.Closed {
		shapes.Watch.KeepSampling()
	}
}

// checkChange fails the row of a pattern that misspells a name.
func (n *names) checkChange(row *rulebook.Row, p *pattern) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.before == nil || p.lacks(n.before) == nil {
		return
	}
	n.before.Events.Cover(n.before.Watch.Sample())
	for _, lack := range p.lacks(n.before) {
		mayHaveCome := lack.Table != "" && !lack.Fixed // since the table's shape was taken
		if lack.Wrong() && !mayHaveCome {
			row.Failf(lack.Setting, "%s", lack.Explain("the events"))
		}
	}
}
