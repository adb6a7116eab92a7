package expr

import (
	"bytes"
	"slices"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/internal/data/event"
)

// operators are those that always evaluate both sides.
var operators = map[string]func(r *run, a, b value) value{
	"==": func(r *run, a, b value) value { return boolean(r.equal(a, b)) },
	"!=": func(r *run, a, b value) value { return boolean(!r.equal(a, b)) },
	"<":  ordering(-1, -1),
	"<=": ordering(-1, 0),
	">":  ordering(1, 1),
	">=": ordering(0, 1),
	"+":  (*run).add,
	"-":  (*run).subtract,
	"*":  (*run).multiply,
	"/":  (*run).divide,
	"%":  (*run).modulo,
	"**": (*run).power,
	"^":  (*run).power,
	"..": (*run).numbersBetween,

	"startsWith": textTest(bytes.HasPrefix),
	"endsWith":   textTest(bytes.HasSuffix),
	"contains": func(r *run, a, b value) value {
		if a.kind == kindArray {
			return r.in(b, a)
		}
		return boolean(neitherNull(a, b) && bytes.Contains(r.text(a), r.text(b)))
	},
}

func neitherNull(a, b value) bool { return a.kind != kindNull && b.kind != kindNull }

func ordering(least, most int) func(r *run, a, b value) value {
	return func(r *run, a, b value) value {
		order, ok := r.compare(a, b)
		return boolean(ok && least <= order && order <= most)
	}
}

var atMost = ordering(-1, 0)

func textTest(test func(text, part []byte) bool) func(r *run, a, b value) value {
	return func(r *run, a, b value) value { return boolean(neitherNull(a, b) && test(r.text(a), r.text(b))) }
}

func (c *compiler) unary(n *ast.UnaryNode) code {
	operand := c.compile(n.Node).eval
	switch n.Operator {
	case "-":
		return code{eval: func(r *run) value { return r.negate(operand(r)) }}
	case "+":
		return code{eval: func(r *run) value { return r.multiply(operand(r), integer(1)) }}
	}
	return code{eval: func(r *run) value { return boolean(!r.truth(operand(r))) }}
}

func (c *compiler) binary(n *ast.BinaryNode) code {
	if operator, ok := operators[n.Operator]; ok {
		left := c.compile(n.Left)
		right := c.compile(n.Right)
		combined := combine(left, right, operator)
		combined.chain = comparisonLinks(n.Operator, left, right)
		if n.Operator == "==" {
			combined.implies = equalityGuards(left, right)
		}
		return combined
	}
	switch n.Operator {
	case "in":
		return c.in(n)
	case "matches":
		return c.matches(n)
	}
	a := c.compile(n.Left)
	b := c.compile(n.Right)
	left, right := a.eval, b.eval
	switch n.Operator {
	case "and", "&&":
		return code{
			eval:    func(r *run) value { return boolean(r.truth(left(r)) && r.truth(right(r))) },
			implies: slices.Concat(a.guards(), b.guards()),
			chain:   joinLinks(a.links(), b.links()),
		}
	case "or", "||":
		return code{
			eval:    func(r *run) value { return boolean(r.truth(left(r)) || r.truth(right(r))) },
			implies: eitherGuards(a.guards(), b.guards()),
		}
	case "??":
		return code{eval: func(r *run) value {
			if v := left(r); v.kind != kindNull {
				return v
			}
			return right(r)
		}}
	}
	return c.fail(n, "%s is not supported", n.Operator)
}

func (c *compiler) apply(left, right ast.Node, operator func(r *run, a, b value) value) code {
	return combine(c.compile(left), c.compile(right), operator)
}

func combine(left, right code, operator func(r *run, a, b value) value) code {
	if left.path != nil && right.constant != nil {
		path, b := left.path, *right.constant
		return code{eval: func(r *run) value { return operator(r, fromJSON(r.event.Get(path)), b) }}
	}
	a, b := left.eval, right.eval
	return code{eval: func(r *run) value { return operator(r, a(r), b(r)) }}
}

func (c *compiler) in(n *ast.BinaryNode) code {
	left := c.compile(n.Left)
	if span, ok := n.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		return invoke([]code{left, c.compile(span.Left), c.compile(span.Right)}, func(r *run, args []value) value {
			x := spelledNumber(args[0])
			from := args[1]
			to := args[2]
			return boolean(x.isNumber() && r.truth(atMost(r, from, x)) && r.truth(atMost(r, x, to)))
		})
	}
	right := c.compile(n.Right)
	if right.constant == nil || right.constant.kind != kindArray {
		return combine(left, right, (*run).in)
	}
	list := newList(&c.folding, *right.constant)
	among := combine(left, right, func(r *run, x, _ value) value { return boolean(list.contains(r, x)) })
	among.implies = left.isAmong(list.elements...)
	return among
}

func (r *run) in(x, collection value) value {
	switch collection.kind {
	case kindNull:
	case kindObject:
		return boolean(x.kind != kindNull && event.Member(collection.raw, r.string(x)) != nil)
	case kindArray:
		r.spend(len(collection.raw))
		for element := range event.Elements(collection.raw) {
			if r.err != nil || r.equal(x, fromJSON(element)) {
				return boolean(true)
			}
		}
	default:
		return r.failf("in needs an array or an object on its right, not %s; to search text, use contains", collection.kind)
	}
	return boolean(false)
}

var patterns = cache[Pattern]{build: func(text string) (Pattern, error) {
	pattern, _, err := CompilePattern(text)
	return pattern, err
}}

func (c *compiler) matches(n *ast.BinaryNode) code {
	left := c.compile(n.Left)
	right := c.compile(n.Right)
	var fixed Pattern
	if right.constant != nil {
		var err error
		fixed, err = patterns.build(c.folding.string(*right.constant))
		if err != nil {
			return c.fail(n.Right, "%v", err)
		}
		c.program.bytes += fixed.Bytes()
	}
	return combine(left, right, func(r *run, text, source value) value {
		if !neitherNull(text, source) {
			return boolean(false)
		}
		pattern := fixed
		if pattern.Regexp == nil {
			pattern = patterns.get(r, r.text(source))
		}
		return boolean(r.spend(pattern.work(text.raw)) && pattern.Match(r.text(text)))
	})
}
