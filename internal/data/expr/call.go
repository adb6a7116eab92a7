package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// function describes what an expression can call. Unless keepsNull is set, a
// null argument makes the result null and call is not called.
type function struct {
	// params has a letter for each parameter: a any value, n number, i whole
	// number, t text, l array, o object, T time, z zone, f format to parse with,
	// p regular expression.
	params    string
	optional  int  // how many of the last parameters may be left out
	variadic  bool // the last parameter may be repeated
	keepsNull bool
	call      func(r *run, args []value) value
}

// replaceableFunctions give way to a program's own of the same name.
var replaceableFunctions = map[string]function{
	"extract":    {params: "tp", call: extract},
	"distanceKm": {params: "nnnn", call: distanceKm},
	"atan2":      {params: "nn", call: atan2},
	piName:       {call: func(*run, []value) value { return float(math.Pi) }},
}

var functions = merged(numberFunctions, textFunctions, collectionFunctions, timeFunctions, urlFunctions, replaceableFunctions)

func merged(groups ...map[string]function) map[string]function {
	all := map[string]function{}
	for _, group := range groups {
		maps.Copy(all, group)
	}
	return all
}

func (f function) param(i int) byte { return f.params[min(i, len(f.params)-1)] }

// convert reads text as the number that it spells, for a parameter that needs one.
func convert(param byte, v value) value {
	if param == 'n' || param == 'i' {
		return spelledNumber(v)
	}
	return v
}

// lacks names what a parameter needs if v is not that.
func lacks(param byte, v value) string {
	switch {
	case v.kind == kindNull:
	case (param == 'n' || param == 'i') && !v.isNumber():
		return "a number"
	case (param == 't' || param == 'z' || param == 'f' || param == 'p') && v.kind > kindText:
		return "text"
	case param == 'l' && v.kind != kindArray:
		return "an array"
	case param == 'o' && v.kind != kindObject:
		return "an object"
	}
	return ""
}

// checked returns call behind the checks of its arguments.
func (f function) checked(name string) func(*run, []value) value {
	return func(r *run, args []value) value {
		for i := range args {
			if args[i].kind == kindText {
				args[i] = convert(f.param(i), args[i])
			}
			arg := args[i]
			if arg.kind == kindNull && !f.keepsNull || !r.spend(len(arg.raw)) {
				return null
			}
			if needed := lacks(f.param(i), arg); needed != "" {
				return r.failf("%s needs %s, not %s", name, needed, arg.kind)
			}
		}
		result := f.call(r, args)
		if r.err != nil {
			r.err = fmt.Errorf("%s: %w", name, r.err)
		}
		return result
	}
}

func (c *compiler) callNode(n *ast.CallNode) code {
	switch callee := n.Callee.(type) {
	case *ast.IdentifierNode:
		return c.call(n, callee.Value, n.Arguments)
	case *ast.MemberNode:
		method := callee.Property.(*ast.StringNode).Value // the parser allows only a name here
		if name, ok := timeMethods[method]; ok {
			return c.call(n, name, append([]ast.Node{callee.Node}, n.Arguments...))
		}
		return c.fail(n, "unknown method %s; use a function, as in upper(name) or hour(_time, zone)", method)
	}
	return c.fail(n, "only functions can be called")
}

func (c *compiler) call(at ast.Node, name string, arguments []ast.Node) code {
	if _, ok := loops[name]; ok {
		return c.loop(name, arguments)
	}
	f, ok := functions[name]
	if own, isCustom := c.functions[name]; isCustom {
		f, ok = custom(own), true
	}
	required := len(f.params) - f.optional
	switch {
	case name == "lookup":
		return c.lookup(at, arguments)
	case name == "now":
		return c.fail(at, "now() would give another answer on every replay; use _time, the event's own time")
	case !ok && c.inspects:
		return c.opaqueCall(name, arguments)
	case !ok:
		return c.fail(at, "unknown function %s%s", name, c.suggestion(name))
	case len(arguments) < required:
		return c.fail(at, "too few arguments: %s needs %d", name, required)
	case len(arguments) > len(f.params) && !f.variadic:
		return c.fail(at, "too many arguments: %s takes %d", name, len(f.params))
	}
	compiled := c.compileAll(arguments)
	for i, argument := range compiled {
		if argument.constant != nil {
			c.checkConstant(arguments[i], name, f.param(i), *argument.constant)
		}
	}
	return invoke(compiled, f.checked(name))
}

// checkConstant finds now what would otherwise fail on the first event.
func (c *compiler) checkConstant(at ast.Node, name string, param byte, v value) {
	r := &c.folding
	v = convert(param, v)
	needed := lacks(param, v)
	switch {
	case needed != "":
		r.failf("%s needs %s, not %s", name, needed, v.kind)
	case v.kind == kindNull:
	case param == 'i':
		r.int(v)
	case param == 'T':
		r.time(v)
	case param == 'z':
		zones.get(r, r.text(v))
	case param == 'f':
		parsers.get(r, r.text(v))
	case param == 'p':
		c.program.bytes += patterns.get(r, r.text(v)).Bytes()
	}
	if r.err != nil {
		c.fail(at, "%v", r.err)
	}
}

func (c *compiler) lookup(at ast.Node, arguments []ast.Node) code {
	if len(arguments) < 2 {
		return c.fail(at, `lookup needs a table and a key, as in lookup("customers", customer_id)`)
	}
	table, ok := arguments[0].(*ast.StringNode)
	if !ok {
		return c.fail(arguments[0], `the table's name must be written in quotes, as in lookup("customers", customer_id)`)
	}
	c.reads++
	c.program.tables = appendNew(c.program.tables, table.Value)
	return invoke(c.compileAll(arguments[1:]), func(r *run, parts []value) value {
		key := parts[0]
		if len(parts) > 1 {
			key = r.newArray(parts)
		}
		if key.kind == kindNull {
			return null
		}
		if r.lookup == nil {
			return r.failf("cannot look up %s here: no tables are available", table.Value)
		}
		row, err := r.lookup(r.event, table.Value, r.json(key))
		if err != nil {
			return r.fail(err)
		}
		r.spend(len(row))
		return fromJSON(row)
	})
}

// suggestion offers the nearest function, if any is near.
func (c *compiler) suggestion(unknown string) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(loops))
	names = slices.AppendSeq(names, maps.Keys(c.functions))
	names = append(names, "lookup")
	slices.Sort(names)
	folded := strings.ToLower(strings.ReplaceAll(unknown, "_", ""))
	nearest := ""
	least := len(folded)/2 + 1
	for _, name := range names {
		if distance := editDistance(folded, strings.ToLower(name)); distance < least {
			nearest, least = name, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean " + nearest + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
