package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/internal/data/event"
)

// reserved are the names that are not fields, except through $env.
var reserved = []string{"$env", "_input", "_time", "null"}

// pathParts returns the parts of the path that node is, or nil.
func (c *compiler) pathParts(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if !slices.Contains(reserved, n.Value) && !slices.Contains(c.scope, n.Value) {
			return []string{n.Value}
		}
	case *ast.ChainNode:
		return c.pathParts(n.Node)
	case *ast.MemberNode:
		var part string
		switch property := n.Property.(type) {
		case *ast.StringNode:
			part = property.Value
		case *ast.IntegerNode:
			part = strconv.Itoa(property.Value)
		default:
			return nil
		}
		if outer, ok := n.Node.(*ast.IdentifierNode); ok && outer.Value == "$env" {
			return []string{part}
		}
		if parts := c.pathParts(n.Node); parts != nil {
			return append(parts, part)
		}
	}
	return nil
}

func hasDot(part string) bool { return strings.Contains(part, ".") }

func (c *compiler) path(parts []string) code {
	c.reads++
	c.program.fields = appendNew(c.program.fields, parts[0])
	path := c.layout.Field(parts...)
	if len(c.scope) == 0 {
		return code{path: path, name: fmt.Sprintf("%q", parts), eval: func(r *run) value { return fromJSON(r.event.Get(path)) }}
	}
	// In a loop a field may be read any number of times, so each read is paid for.
	root := c.layout.Field(parts[0])
	return code{eval: func(r *run) value {
		if !r.spend(len(r.event.Get(root))) {
			return null
		}
		return fromJSON(r.event.Get(path))
	}}
}

// name compiles a variable or a reserved name.
func (c *compiler) name(at ast.Node, name string) code {
	for slot, variable := range slices.Backward(c.scope) {
		if variable == name {
			c.reads++
			return code{eval: func(r *run) value {
				if !r.spend(len(r.stack[slot].raw)) {
					return null
				}
				return r.stack[slot]
			}}
		}
	}
	if name == "null" {
		return constant(null)
	}
	c.reads++
	switch name {
	case "$env":
		return code{eval: func(r *run) value {
			if r.err != nil {
				return null
			}
			return r.keep(r.event.AppendJSON(r.arena.Tail()))
		}}
	case "_input":
		return code{eval: func(r *run) value { return r.newText(r.event.Input) }}
	case "_time":
		return code{eval: func(r *run) value {
			if r.event.Time == event.NoTime {
				return null
			}
			return instant(r.event.Time.Std())
		}}
	}
	return c.fail(at, "%s means nothing here", name)
}

// member returns outer[key], or null where there is no such thing.
func (r *run) member(outer, key value) value {
	switch {
	case key.kind == kindNull:
		return null
	case outer.kind == kindObject:
		return fromJSON(event.Member(outer.raw, string(r.text(key))))
	case outer.kind != kindArray || !key.isNumber():
		return null
	}
	index := r.int(key)
	if index < 0 {
		index += countItems(outer)
	}
	for element := range event.Elements(outer.raw) {
		index--
		if index == -1 {
			return fromJSON(element)
		}
	}
	return null
}

func (c *compiler) slice(n *ast.SliceNode) code {
	arguments := []code{c.compile(n.Node), constant(integer(0)), constant(integer(mostBytes))}
	for i, bound := range []ast.Node{n.From, n.To} {
		if bound != nil {
			arguments[i+1] = c.compile(bound)
		}
	}
	return invoke(arguments, function{params: "aii", call: slice}.checked("[:]"))
}

func slice(r *run, args []value) value {
	if args[0].kind == kindArray {
		return r.newArray(between(r.elements(args[0]), r.int(args[1]), r.int(args[2])))
	}
	return r.newText(string(between([]rune(string(r.text(args[0]))), r.int(args[1]), r.int(args[2]))))
}

// between is items[from:to], where negative bounds count from the end.
func between[T any](items []T, from, to int) []T {
	place := func(bound int) int {
		if bound < 0 {
			return max(bound+len(items), 0)
		}
		return min(bound, len(items))
	}
	return items[min(place(from), place(to)):place(to)]
}
