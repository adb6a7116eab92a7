package features

import (
	"cmp"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/aggregate"
)

// Rules have many windows over one operand. So in a pool, the simple aggregates of an operand
// have one column, which is as long as the longest. Their windows all end at the event, so each
// goes on from the one before it, and an event of the tail is read once.

// pooledColumnOf returns the least column that an aggregate of a pool needs.
func pooledColumnOf(c config.Compute) columnPlan {
	own := columnOf(c)
	simple := columnPlan{Fn: c.Fn, Of: c.Of, Where: c.Where, Over: c.Over}
	if own != simple || c.Over == 0 || own.function() > aggregate.Last {
		return own
	}
	if c.Fn == "mean" {
		simple.Fn = "sum"
	}
	simple.Shared = true
	return simple
}

// hasOperandOf reports whether two columns differ at most in how long they are shared for.
func (c columnPlan) hasOperandOf(other columnPlan) bool {
	if c.Shared {
		c.Over = other.Over
	}
	return c == other
}

func (c columnPlan) serves(wanted columnPlan) bool {
	return c.hasOperandOf(wanted) && c.Over >= wanted.Over
}

// isFilledBy reports whether the column stores an aggregate's operand.
func (c columnPlan) isFilledBy(a aggregate.Aggregate) bool {
	return c == columnOf(a.Compute) || c.Shared && c.hasOperandOf(pooledColumnOf(a.Compute))
}

// operandsOf returns one aggregate for each operand that some aggregates of a pool read.
func operandsOf(wanted aggregate.Set) (operands aggregate.Set) {
	for _, a := range wanted {
		if !slices.ContainsFunc(operands, pooledColumnOf(a.Compute).isFilledBy) {
			operands = append(operands, a)
		}
	}
	return operands
}

// find returns the oldest column that serves, since that has had the most events.
func (p *plan) find(wanted columnPlan) (group, column int, found bool) {
	for group, g := range p.Groups {
		column = slices.IndexFunc(g.Columns, func(c columnPlan) bool { return c.serves(wanted) })
		if column >= 0 {
			return group, column, true
		}
	}
	return 0, 0, false
}

// serve is revise for a pool. It also cuts each shared column down to what is still wanted of it.
func (p *plan) serve(wanted aggregate.Set) {
	var missing []columnPlan
	longest := map[*columnPlan]time.Duration{}
	for _, a := range wanted {
		need := pooledColumnOf(a.Compute)
		group, column, found := p.find(need)
		if found {
			used := &p.Groups[group].Columns[column]
			longest[used] = max(longest[used], need.Over)
		} else if at := slices.IndexFunc(missing, need.hasOperandOf); at >= 0 {
			missing[at].Over = max(missing[at].Over, need.Over)
		} else {
			missing = append(missing, need)
		}
	}
	p.Groups = slices.DeleteFunc(p.Groups, func(g groupPlan) bool {
		for i := range g.Columns {
			over, isUsed := longest[&g.Columns[i]]
			if isUsed {
				g.Columns[i].Over = over
			}
			g.Columns[i].Dropped = !isUsed
		}
		return !slices.ContainsFunc(g.Columns, func(c columnPlan) bool { return !c.Dropped })
	})
	p.addGroup(missing, false)
}

// nest is the windows of a group's shared columns.
type nest struct {
	windows []*window // shortest first
	columns []int
	tail    fold
	stored  []byte // the summaries of all the tail
}

// nestedWindow returns the window of some length over the shared columns, which it may add.
func (g *group) nestedWindow(over time.Duration) *window {
	if g.nest == nil {
		g.nest = new(nest)
		for i, column := range g.Columns {
			if column.Shared && !column.Dropped {
				g.nest.columns = append(g.nest.columns, i)
			}
		}
		g.nest.tail = g.newFold(g.events.functions, 0, g.nest.columns)
	}
	n := g.nest
	at, found := slices.BinarySearchFunc(n.windows, over, func(w *window, over time.Duration) int { return cmp.Compare(w.over, over) })
	if !found {
		number := 1 + len(g.windows) + len(n.windows)
		n.windows = slices.Insert(n.windows, at, &window{extent: extent{over: over}, fold: g.newFold(g.events.functions, number, n.columns)})
	}
	return n.windows[at]
}

// lookNested works out those windows for the event at a place. Their starts lie between
// two times, so no tie is parted, and older events can be added after newer ones.
func (g *group) lookNested(p place) {
	n, s := g.nest, g.events
	unread, _ := findRows(&s.rows, s.tail, 0, span{beforeAll, p})
	treeEnd := s.treeEnd().at
	n.tail.reset()
	n.stored = n.stored[:0]
	for _, w := range n.windows {
		w.span = g.spanOf(w.extent, p)
		from := unread
		for from > 0 && s.rows[from-1].At > w.span.after.at {
			from--
		}
		for i := 0; from < unread && i < len(n.tail.functions); i++ {
			n.tail.summaries[i].AddColumn(n.tail.functions[i], n.tail.zone, s.tail, s.rows[from:unread])
		}
		unread = from
		if w.span.after.at >= treeEnd {
			copy(w.fold.summaries, n.tail.summaries)
			continue
		}
		if len(n.stored) == 0 {
			n.stored = n.tail.appendTo(n.stored)
		}
		s.gatherTree(&w.fold, w.span)
		w.fold.merge(n.stored)
	}
}

// pooledFeatures finds each of a pool's aggregates in the groups of its plan.
func (in *instance) pooledFeatures(p plan, wanted aggregate.Set) (features []feature) {
	for i := range wanted {
		a := &wanted[i]
		need := pooledColumnOf(a.Compute)
		number, column, _ := p.find(need)
		g := in.groups[number]
		f, _ := g.feature(a)
		if need.Shared {
			f = feature{Aggregate: a, group: g, column: column, window: g.nestedWindow(need.Over)}
		}
		f.opening = slices.Concat([]byte(","), f.Label, []byte(":"))
		features = append(features, f)
	}
	return features
}
