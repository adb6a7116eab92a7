package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// EachElement is the part of a Reference's path that stands for any element of an array.
const EachElement = "[]"

// Reference is a field or a column that an expression reads by name.
type Reference struct {
	// Table is that of the lookup whose row is read, or "" for the event.
	Table string
	Path  []string
	// Optional says that the expression provides for its absence, with ??, ?.,
	// a comparison with null or "name" in $env.
	Optional bool
}

// References returns all that the expression reads by name, in order.
func (p *Program) References() []Reference {
	var finder referenceFinder
	finder.visit(p.tree, nameScope{})
	return finder.found
}

// Subtracts reports whether the expression has a name with hyphens, such as
// user-agent, which it takes for a subtraction.
func (p *Program) Subtracts(name string) bool {
	return strings.Contains(name, "-") && strings.Contains(p.tree.String(), strings.ReplaceAll(name, "-", " - "))
}

// Members returns the names in the object that the expression is, if they are all written out.
func (p *Program) Members() (names []string, ok bool) {
	object, ok := p.tree.(*ast.MapNode)
	if !ok {
		return nil, false
	}
	for _, pair := range object.Pairs {
		name, ok := constantPart(pair.(*ast.PairNode).Key)
		if !ok {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

type referenceFinder struct{ found []Reference }

// nameScope is what the enclosing parts of an expression say about the names in one.
type nameScope struct {
	variables []string
	element   *Reference // what # stands for, if that has a name
	optional  bool
}

func (f *referenceFinder) visit(node ast.Node, scope nameScope) {
	if reference, ok := f.resolve(node, scope); ok {
		if len(reference.Path) > 0 {
			reference.Optional = reference.Optional || scope.optional
			f.found = append(f.found, reference)
		}
		return
	}
	var children []ast.Node
	switch n := node.(type) {
	case *ast.BinaryNode:
		f.visitOperands(n, scope)
	case *ast.BuiltinNode:
		f.visitArguments(n, scope)
	case *ast.VariableDeclaratorNode:
		f.visit(n.Value, scope)
		scope.variables = append(slices.Clip(scope.variables), n.Name)
		children = []ast.Node{n.Expr}
	case *ast.MemberNode:
		scope.optional = scope.optional || n.Optional
		children = []ast.Node{n.Node, n.Property}
	case *ast.ChainNode:
		children = []ast.Node{n.Node}
	case *ast.UnaryNode:
		children = []ast.Node{n.Node}
	case *ast.PredicateNode:
		children = []ast.Node{n.Node}
	case *ast.SliceNode:
		children = []ast.Node{n.Node, n.From, n.To}
	case *ast.ConditionalNode:
		fallback := scope
		fallback.optional = scope.optional || n.Exp1 == n.Cond // a ?: b
		f.visit(n.Cond, fallback)
		if n.Exp1 != n.Cond {
			f.visit(n.Exp1, scope)
		}
		children = []ast.Node{n.Exp2}
	case *ast.PairNode:
		children = []ast.Node{n.Key, n.Value}
	case *ast.CallNode:
		children = n.Arguments
	case *ast.ArrayNode:
		children = n.Nodes
	case *ast.MapNode:
		children = n.Pairs
	}
	for _, child := range children {
		f.visit(child, scope)
	}
}

func (f *referenceFinder) visitOperands(n *ast.BinaryNode, scope nameScope) {
	testsNull := (n.Operator == "==" || n.Operator == "!=") && (spellsNull(n.Left) || spellsNull(n.Right))
	if name, isText := n.Left.(*ast.StringNode); isText && n.Operator == "in" {
		if holder, ok := new(referenceFinder).resolve(n.Right, scope); ok && len(holder.Path) == 0 {
			f.found = append(f.found, Reference{Table: holder.Table, Path: []string{name.Value}, Optional: true})
		}
	}
	scope.optional = scope.optional || testsNull || n.Operator == "??"
	f.visit(n.Left, scope)
	f.visit(n.Right, scope)
}

func spellsNull(node ast.Node) bool {
	_, isNil := node.(*ast.NilNode)
	name, isName := node.(*ast.IdentifierNode)
	return isNil || isName && name.Value == "null"
}

// visitArguments has # in a loop's body stand for the elements of its first argument.
func (f *referenceFinder) visitArguments(n *ast.BuiltinNode, scope nameScope) {
	for _, argument := range n.Arguments {
		inner := scope
		if _, isBody := argument.(*ast.PredicateNode); isBody {
			inner.element = nil
			if array, ok := new(referenceFinder).resolve(n.Arguments[0], scope); ok {
				array.Path = append(slices.Clip(array.Path), EachElement)
				inner.element = &array
			}
		}
		f.visit(argument, inner)
	}
}

// resolve returns what node names, if it is no more than a path. That path is
// empty for a whole event or row. The keys of a lookup are visited on the way.
func (f *referenceFinder) resolve(node ast.Node, scope nameScope) (Reference, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if n.Value == "$env" {
			return Reference{}, true
		}
		isField := !slices.Contains(reserved, n.Value) && !slices.Contains(scope.variables, n.Value)
		return Reference{Path: []string{n.Value}, Optional: n.Value == piName}, isField
	case *ast.PointerNode:
		if n.Name == "" && scope.element != nil {
			return *scope.element, true
		}
	case *ast.ChainNode:
		return f.resolve(n.Node, scope)
	case *ast.CallNode:
		table, ok := lookedUp(n)
		if ok {
			for _, key := range n.Arguments[1:] {
				f.visit(key, nameScope{variables: scope.variables, element: scope.element})
			}
		}
		return Reference{Table: table}, ok
	case *ast.MemberNode:
		part, ok := constantPart(n.Property)
		if !ok {
			break
		}
		outer, ok := f.resolve(n.Node, scope)
		outer.Path = append(slices.Clip(outer.Path), part)
		outer.Optional = outer.Optional || n.Optional
		return outer, ok
	}
	return Reference{}, false
}

func lookedUp(call *ast.CallNode) (table string, ok bool) {
	if callee, ok := call.Callee.(*ast.IdentifierNode); !ok || callee.Value != "lookup" || len(call.Arguments) == 0 {
		return "", false
	}
	return constantPart(call.Arguments[0])
}

func constantPart(node ast.Node) (part string, ok bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.IntegerNode:
		return strconv.Itoa(n.Value), true
	}
	return "", false
}
