package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/internal/data/event"
)

// CompileWithout compiles what a condition asks of an event before some of its fields are
// known: those parts of its chain of and that read none of them. It is nil if there are none.
func CompileWithout(text string, layout *event.Layout, unknown []string) (*Program, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	readsUnknown := func(part ast.Node) bool {
		probe := &compiler{layout: new(event.Layout), functions: layout.Functions}
		program, err := probe.compileTree(text, part, layout.Zones)
		return err != nil || slices.ContainsFunc(program.fields, func(field string) bool { return slices.Contains(unknown, field) })
	}
	known := withoutConjuncts(tree, readsUnknown)
	if known == nil {
		return nil, nil //nolint:nilnil // Nothing is asked.
	}
	return (&compiler{layout: layout, functions: layout.Functions}).compileTree(text, known, layout.Zones)
}

func withoutConjuncts(node ast.Node, omit func(ast.Node) bool) ast.Node {
	both, ok := node.(*ast.BinaryNode)
	if !ok || both.Operator != "and" && both.Operator != "&&" {
		if omit(node) {
			return nil
		}
		return node
	}
	rest := *both
	rest.Left = withoutConjuncts(both.Left, omit)
	rest.Right = withoutConjuncts(both.Right, omit)
	switch {
	case rest.Left == nil:
		return rest.Right
	case rest.Right == nil:
		return rest.Left
	}
	return &rest
}
