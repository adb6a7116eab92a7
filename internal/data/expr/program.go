// Package expr evaluates expressions over events.
//
// The syntax is that of expr-lang/expr, whose parser it uses. The tree is
// compiled to closures that work on JSON text, because that library's machine
// needs boxed values, fails on null, wraps integers and has no limit on steps.
package expr

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

// Lookup returns a table's row, or nil if there is none. The key is a JSON
// value, an array for a composite key. It may use e.Arena, and the row must
// last as long as the event.
type Lookup func(e *event.Event, table string, key []byte) (row []byte, err error)

// Error says where and why an expression is wrong.
type Error struct {
	Offset  int // in characters, from 0
	Message string
}

func (e *Error) Error() string { return e.Message }

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	written   []byte // the result, if that is the same for every event
	tree      ast.Node
	root      code
	zones     event.Zones
	variables int
	fields    []string
	tables    []string
	bytes     int64
	frugal    bool
}

// Compile compiles text for events that have the layout, which may be sealed.
// Any error is an *Error.
func Compile(text string, layout *event.Layout) (*Program, error) {
	return CompileIn(text, layout, layout.Zones)
}

// CompileIn is Compile for a source whose zones may not be the layout's.
func CompileIn(text string, layout *event.Layout, zones event.Zones) (*Program, error) {
	return (&compiler{layout: layout, functions: layout.Functions}).compileText(text, zones)
}

// Validate is Compile for events of no particular layout.
func Validate(text string, functions connector.Functions) (*Program, error) {
	return (&compiler{layout: new(event.Layout), functions: functions}).compileText(text, event.Zones{})
}

// Inspect returns a program that only tells what text reads. It takes any function
// that is not built in for one of the pipeline's own.
func Inspect(text string) (*Program, error) {
	return (&compiler{layout: new(event.Layout), inspects: true}).compileText(text, event.Zones{})
}

func (c *compiler) compileText(text string, zones event.Zones) (*Program, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	return c.compileTree(text, tree, zones)
}

func (c *compiler) compileTree(text string, tree ast.Node, zones event.Zones) (*Program, error) {
	p := &Program{tree: tree, zones: zones}
	c.program = p
	c.source = []rune(text)
	c.folding = run{arena: new(event.Arena), zones: zones}
	p.root = c.compile(tree)
	if c.err != nil {
		return nil, c.err
	}
	if p.root.constant != nil {
		p.written = slices.Clip(p.root.constant.appendJSON(nil))
	}
	const nodeBytes = 250 // of tree and closure
	p.bytes += int64(c.nodes*nodeBytes + 2*c.folding.bytes + len(text) + len(p.written))
	return p, nil
}

// Check finds what Inspect would, and returns the tables that text looks up.
func Check(text string) (tables []string, err error) {
	p, err := Inspect(text)
	if err != nil {
		return nil, err
	}
	return p.tables, nil
}

// Bool evaluates a condition. Null is false.
func (p *Program) Bool(e *event.Event, lookup Lookup) (bool, error) {
	r := p.start(e, lookup)
	holds := r.truth(p.root.eval(r))
	err := r.finish()
	return holds && err == nil, err
}

// Value returns the result as a JSON value, never nil, that lasts as long as
// the event and must not be written to. What is only passed along keeps its bytes.
func (p *Program) Value(e *event.Event, lookup Lookup) ([]byte, error) {
	if p.written != nil {
		return p.written, nil
	}
	if p.root.path != nil {
		if found := e.Get(p.root.path); found != nil {
			return found, nil
		}
		return event.Null, nil
	}
	r := p.start(e, lookup)
	result := r.json(p.root.eval(r))
	if err := r.finish(); err != nil {
		return nil, err
	}
	return result, nil
}

// Constant returns what Value would, if that is the same for every event, or else nil.
func (p *Program) Constant() []byte { return p.written }

// Path returns the dotted path that the expression is, if it is nothing more.
func (p *Program) Path() (string, bool) {
	parts := new(compiler).pathParts(p.tree)
	if parts == nil || slices.ContainsFunc(parts, hasDot) {
		return "", false
	}
	return p.root.path.String(), true
}

// Fields returns the top-level fields that the expression names, in order of
// first use. _input and _time are not fields.
func (p *Program) Fields() []string { return slices.Clone(p.fields) }

// Tables returns the tables that the expression looks up.
func (p *Program) Tables() []string { return slices.Clone(p.tables) }

// Bytes returns about how much memory the program holds.
func (p *Program) Bytes() int64 { return p.bytes }

// Frugal returns the program with far tighter bounds on one evaluation, in
// proportion to the event. It is for expressions whose failure does not stop a
// run, and that could otherwise slow every event to a crawl.
func (p *Program) Frugal() *Program {
	frugal := *p
	frugal.frugal = true
	return &frugal
}

// CheckCondition returns the error that Bool would give for every event, if the
// expression is a constant.
func (p *Program) CheckCondition() error {
	var r run
	if p.root.constant != nil {
		r.truth(*p.root.constant)
	}
	return r.err
}

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}
