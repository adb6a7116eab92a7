package expr

import (
	"cmp"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/event"
)

// loop is one call of a function that evaluates a body for an array's elements.
type loop struct {
	*run
	items []value
	extra []value // the argument after the body, if there is one

	body func(*run) value
	slot int // of #, which #index and #acc follow
	work int // of one pass through the body
}

var loops = map[string]func(l loop) value{
	"all":           func(l loop) value { return boolean(l.find(false) < 0) },
	"any":           func(l loop) value { return boolean(l.find(true) >= 0) },
	"none":          func(l loop) value { return boolean(l.find(true) < 0) },
	"one":           func(l loop) value { return boolean(len(l.filter()) == 1) },
	"count":         func(l loop) value { return integer(int64(len(l.filter()))) },
	"filter":        func(l loop) value { return l.newArray(l.filter()) },
	"map":           func(l loop) value { return l.newArray(l.results()) },
	"sum":           func(l loop) value { return l.sum(l.results()) },
	"find":          func(l loop) value { return l.item(l.find(true)) },
	"findLast":      func(l loop) value { return l.item(l.findLast()) },
	"findIndex":     func(l loop) value { return indexOrNull(l.find(true)) },
	"findLastIndex": func(l loop) value { return indexOrNull(l.findLast()) },
	"sortBy":        func(l loop) value { return l.sorted(l.items, l.results(), l.extra) },
	"groupBy":       loop.groupBy,
	"reduce":        loop.reduce,
}

// loop relies on the parser for the number of arguments.
func (c *compiler) loop(name string, arguments []ast.Node) code {
	operands := []code{c.compile(arguments[0])}
	var source ast.Node = &ast.PointerNode{}
	if len(arguments) > 1 {
		source = arguments[1]
		operands = append(operands, c.compileAll(arguments[2:])...)
	}
	if predicate, ok := source.(*ast.PredicateNode); ok {
		source = predicate.Node
	}
	variables := []string{"#", "#index"}
	if name == "reduce" {
		variables = append(variables, "#acc")
	}
	nodes := c.nodes
	body, slot := c.scoped(source, variables...)
	work, finish := (c.nodes-nodes)*nodeWork, loops[name]
	return invoke(operands, func(r *run, args []value) value {
		if isNull(args[0]) {
			return null
		}
		if args[0].kind != kindArray {
			return r.failf("%s needs an array, not %s", name, args[0].kind)
		}
		return finish(loop{run: r, items: r.elements(args[0]), extra: args[1:], body: body, slot: slot, work: work})
	})
}

func (l loop) result(i int) value {
	if !l.spend(l.work) {
		return null
	}
	l.stack[l.slot], l.stack[l.slot+1] = l.items[i], integer(int64(i))
	return l.body(l.run)
}

func (l loop) results() []value {
	results := make([]value, len(l.items))
	for i := range results {
		results[i] = l.result(i)
	}
	return results
}

func (l loop) filter() (kept []value) {
	for i, item := range l.items {
		if l.truth(l.result(i)) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (l loop) find(wanted bool) int {
	for i := range l.items {
		if l.truth(l.result(i)) == wanted {
			return i
		}
	}
	return -1
}

func (l loop) findLast() int {
	for i := range slices.Backward(l.items) {
		if l.truth(l.result(i)) {
			return i
		}
	}
	return -1
}

func (l loop) item(i int) value {
	if i < 0 {
		return null
	}
	return l.items[i]
}

func indexOrNull(i int) value {
	if i < 0 {
		return null
	}
	return integer(int64(i))
}

func (l loop) groupBy() value {
	var names []string
	groups := map[string][]value{}
	namesOfTimes := map[time.Time]string{}
	for i, item := range l.items {
		name := l.groupName(l.result(i), namesOfTimes)
		if groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], item)
	}
	var members []value
	for _, name := range names {
		members = append(members, l.newText(name), l.newArray(groups[name]))
	}
	return l.newObject(members)
}

// groupName gives equal numbers their one spelling as a key, and equal times the
// first spelling that was met.
func (l loop) groupName(v value, namesOfTimes map[time.Time]string) string {
	if v.isNumber() {
		key, _ := event.AppendKey(nil, l.json(v), 0)
		return string(key)
	}
	name := l.string(v)
	text := l.read(v)
	if text.Kind != compare.Time {
		return name
	}
	namesOfTimes[text.Time] = cmp.Or(namesOfTimes[text.Time], name)
	return namesOfTimes[text.Time]
}

func (l loop) reduce() value {
	total, start := null, 0
	if len(l.extra) > 0 {
		total = l.extra[0]
	} else if len(l.items) > 0 {
		total, start = l.items[0], 1
	}
	for i := start; i < len(l.items); i++ {
		l.stack[l.slot+2] = total
		total = l.result(i)
	}
	return total
}
