package expr

import (
	"bytes"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

const (
	mostNodes   = 20_000
	mostNesting = 1000
)

// code is a compiled part of an expression.
type code struct {
	eval     func(*run) value
	constant *value      // its value, if that is the same for every event
	path     *event.Path // its path, if it only reads one
	name     string      // tells that path from all others
	implies  []Guard     // what holds wherever it is true
	chain    []link      // the comparisons that it begins with, if any
}

func constant(v value) code { return code{eval: func(*run) value { return v }, constant: &v} }

// compiler keeps its first error and goes on with null in place of the part
// that caused it.
type compiler struct {
	program *Program
	layout  *event.Layout
	source  []rune
	err     *Error

	functions connector.Functions // beside the built-in ones
	inspects  bool                // see Inspect

	scope   []string // scope[i] is the name of run.stack[i]
	folding run      // evaluates the parts that read nothing
	reads   int      // how many parts so far depend on the event or on a variable
	nodes   int
	nesting int
}

func (c *compiler) fail(at ast.Node, format string, args ...any) code {
	if c.err == nil {
		c.err = errorAt(at.Location().From, format, args...)
	}
	return constant(null)
}

func (c *compiler) compile(node ast.Node) code {
	c.nodes++
	if c.err != nil || c.nodes > mostNodes || c.nesting == mostNesting {
		return c.fail(node, "the expression is too large or too deeply nested; split it into steps")
	}
	reads := c.reads
	c.nesting++
	compiled := c.compileNode(node)
	c.nesting--
	if c.reads > reads || compiled.constant != nil || c.err != nil {
		return compiled
	}
	c.folding.reserve(c.program.variables)
	v := compiled.eval(&c.folding)
	if c.folding.err != nil {
		return c.fail(node, "%v", c.folding.err)
	}
	v.raw = bytes.Clone(v.raw)
	return constant(v)
}

func (c *compiler) compileAll(nodes []ast.Node) []code {
	compiled := make([]code, len(nodes))
	for i, node := range nodes {
		compiled[i] = c.compile(node)
	}
	return compiled
}

func (c *compiler) compileNode(node ast.Node) code {
	if name, ok := node.(*ast.IdentifierNode); ok && name.Value == piName && !slices.Contains(c.scope, piName) {
		return c.pi()
	}
	if parts := c.pathParts(node); parts != nil {
		return c.path(parts)
	}
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(null)
	case *ast.BoolNode:
		return constant(boolean(n.Value))
	case *ast.IntegerNode:
		return constant(integer(int64(n.Value)))
	case *ast.FloatNode:
		written := []byte(strings.ReplaceAll(string(c.source[n.Location().From:n.Location().To]), "_", ""))
		if event.IsNumber(written) {
			return constant(fromJSON(written))
		}
		return constant(c.folding.number(fromJSON(event.AppendString(nil, written)))) // such as .5
	case *ast.StringNode:
		return constant(fromJSON(event.AppendString(nil, strings.ToValidUTF8(n.Value, replacement))))
	case *ast.IdentifierNode:
		return c.name(n, n.Value)
	case *ast.PointerNode:
		return c.name(n, "#"+n.Name)
	case *ast.ChainNode:
		return c.compile(n.Node)
	case *ast.MemberNode:
		return c.apply(n.Node, n.Property, (*run).member)
	case *ast.SliceNode:
		return c.slice(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.VariableDeclaratorNode:
		return c.let(n)
	case *ast.ArrayNode:
		return c.array(n.Nodes)
	case *ast.MapNode:
		return c.object(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		return c.callNode(n)
	case *ast.SequenceNode:
		return c.fail(n, "only let may come before a semicolon")
	}
	return c.fail(node, "%s is not supported", node)
}

func (c *compiler) conditional(n *ast.ConditionalNode) code {
	condition := c.compile(n.Cond).eval
	if n.Exp1 == n.Cond { // a ?: b
		otherwise := c.compile(n.Exp2).eval
		return code{eval: func(r *run) value {
			if v := condition(r); v.kind != kindNull && (v.kind != kindBool || v.bits != 0) {
				return v
			}
			return otherwise(r)
		}}
	}
	then := c.compile(n.Exp1).eval
	otherwise := c.compile(n.Exp2).eval
	return code{eval: func(r *run) value {
		if r.truth(condition(r)) {
			return then(r)
		}
		return otherwise(r)
	}}
}

// scoped compiles body with more variables, and returns the slot of the first.
func (c *compiler) scoped(body ast.Node, names ...string) (eval func(*run) value, slot int) {
	slot = len(c.scope)
	c.scope = append(c.scope, names...)
	c.program.variables = max(c.program.variables, len(c.scope))
	eval = c.compile(body).eval
	c.scope = c.scope[:slot]
	return eval, slot
}

func (c *compiler) let(n *ast.VariableDeclaratorNode) code {
	bound := c.compile(n.Value).eval
	body, slot := c.scoped(n.Expr, n.Name)
	return code{eval: func(r *run) value {
		v := bound(r)
		r.stack[slot] = v
		return body(r)
	}}
}

func (c *compiler) array(nodes []ast.Node) code {
	return invoke(c.compileAll(nodes), (*run).newArray)
}

func (c *compiler) object(n *ast.MapNode) code {
	var members []code
	for _, node := range n.Pairs {
		pair := node.(*ast.PairNode)
		members = append(members, c.compile(pair.Key), c.compile(pair.Value))
	}
	return invoke(members, (*run).newObject)
}

// invoke hands f the values of arguments, which it may change but not keep.
func invoke(arguments []code, f func(*run, []value) value) code {
	return code{eval: func(r *run) value {
		base := len(r.stack)
		for i := range arguments {
			v := arguments[i].eval(r)
			r.stack = append(r.stack, v)
		}
		result := null
		if r.err == nil {
			result = f(r, r.stack[base:])
		}
		clear(r.stack[base:])
		r.stack = r.stack[:base]
		return result
	}}
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
