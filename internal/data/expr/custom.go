package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

var functionName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// CheckFunction says why expressions could not call a program's function by a name.
func CheckFunction(name string, f connector.Function) error {
	_, isOurs := functions[name]
	_, isReplaceable := replaceableFunctions[name]
	_, isParsers := builtin.Index[name] // the parser has rules of its own for their arguments
	switch {
	case isOurs && !isReplaceable || isParsers || name == "lookup" || slices.Contains(reserved, name):
		return errors.New("the name is taken by the expression language")
	case !functionName.MatchString(name) || !parsesAsCall(name):
		return errors.New("a name has letters, digits and underscores, and is no operator")
	case f.Call == nil || f.Arity < 0:
		return errors.New("it needs Call, and an Arity of 0 or more")
	}
	return nil
}

func parsesAsCall(name string) bool {
	tree, _ := parse(name + "(x)") // an error leaves no tree
	_, ok := tree.(*ast.CallNode)
	return ok
}

// custom describes a program's function as a built-in one is described.
func custom(f connector.Function) function {
	return function{params: strings.Repeat("a", f.Arity), call: func(r *run, args []value) value {
		texts := make([]json.RawMessage, len(args))
		for i, arg := range args {
			texts[i] = slices.Clip(r.json(arg))
		}
		result, err := callCustom(f, texts)
		if err != nil {
			return r.fail(err)
		}
		if len(result) == 0 {
			return null
		}
		if err := event.Validate(result); err != nil {
			return r.failf("its result is not JSON: %w", err)
		}
		compact := bytes.NewBuffer(r.arena.Tail()) // an event is one line
		if err := json.Compact(compact, result); err != nil {
			return r.fail(err)
		}
		return r.keep(compact.Bytes())
	}}
}

// callCustom turns a panic into the failure of one event.
func callCustom(f connector.Function, args []json.RawMessage) (result json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f.Call(args)
}

// opaqueCall stands for a function of which nothing is known. See Inspect.
func (c *compiler) opaqueCall(name string, arguments []ast.Node) code {
	c.reads++
	return invoke(c.compileAll(arguments), func(r *run, _ []value) value { return r.failf("unknown function %s", name) })
}
