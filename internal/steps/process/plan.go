package process

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Plan is all that a step has declared. It does not change once the step's setup
// has returned, so tasks share it.
type Plan struct {
	Config
	env        *operator.Env
	routes     []route // the one for every other input, if any, is last
	broadcasts []route
	onNoKey    host.Handler
	onHistory  host.Handler
	onExpiry   host.Handler
	states     []*host.State
	lasting    []*host.State
	timers     []*host.Timer
	seeds      []seed
	watches    []*watch
	sweeps     []*host.Sweep
	outputs    []int
	written    []string
	names      []string // of state, timers and sweeps
	problems   []error
	sealed     bool

	retracted          bool // an earlier step may send retractions
	handlesRetractions bool
	revises            bool
	reviser            *operator.Reviser // nil unless the step revises, and events can make it do so
	forgets            bool              // the horizon lets state go that any event may need
	shelves            bool              // a list or a map has a TTL
	endlessTimers      int               // how many could repeat after the end of input

	late        *operator.LatePolicy
	keyless     *atomic.Int64
	historyRows *atomic.Int64
}

// A route is the handler and the key of one input, or of all others if that is "".
type route struct {
	input  string
	key    keyclock.Key
	handle host.Handler
	// isBroadcast says that its events have no key, and reach every task.
	isBroadcast bool
}

// refuse notes a mistake in the declarations.
func (p *Plan) refuse(format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf(format, args...))
}

// checkOpen panics if a handler is declaring something, which fails its call.
func (p *Plan) checkOpen() {
	if p.sealed {
		panic("state, timers, tables, outputs and handlers are declared in setup, not in a handler")
	}
}

// Decode implements host.Planner.
func (p *Plan) Decode(into any) error {
	return config.DecodeWith(p.env.Pipeline, p.Path+".with", p.With, into)
}

// OnEvent implements host.Planner.
func (p *Plan) OnEvent(handle host.Handler) {
	p.checkRoute("")
	p.routes = append(p.routes, route{key: keyclock.NewKey(p.env, p.Key), handle: handle})
}

// OnInput implements host.Planner.
func (p *Plan) OnInput(input string, handle host.Handler, key []string) {
	p.checkInput(input)
	if len(key) == 0 {
		key = p.Key
	}
	p.routes = slices.Insert(p.routes, 0, route{input: input, key: keyclock.NewKey(p.env, key), handle: handle})
}

// OnNoKey implements host.Planner.
func (p *Plan) OnNoKey(handle host.Handler) { p.onNoKey = handle }

// OnExpiry implements host.Planner.
func (p *Plan) OnExpiry(handle host.Handler) {
	p.onExpiry = handle
	p.revises = p.revises || p.TTL > 0 && !p.OwnsExpiry
}

// HandleRetractions implements host.Planner.
func (p *Plan) HandleRetractions() {
	p.checkOpen()
	p.handlesRetractions = true
}

// Revises implements host.Planner.
func (p *Plan) Revises() {
	p.checkOpen()
	p.revises = true
}

func (p *Plan) checkInput(input string) {
	p.checkRoute(input)
	if names := config.InputNames(p.env.Pipeline); !slices.Contains(names, input) {
		p.refuse("there is no input %q%s", input, config.Suggest(input, names))
	}
}

func (p *Plan) checkRoute(input string) {
	p.checkOpen()
	if slices.ContainsFunc(slices.Concat(p.routes, p.broadcasts), func(r route) bool { return r.input == input }) {
		p.refuse("two handlers are set for the same events")
	}
}

// Output implements host.Planner.
func (p *Plan) Output(name string) int {
	p.checkOpen()
	number := p.env.Output(name)
	if number < 0 {
		var names []string
		for _, out := range p.env.Pipeline.Outputs {
			names = append(names, out.Name)
		}
		p.refuse("there is no output %q%s", name, config.Suggest(name, names))
	}
	p.outputs = append(p.outputs, number)
	p.env.NamedOutputs = append(p.env.NamedOutputs, name)
	return number
}

// Writes implements host.Planner.
func (p *Plan) Writes(fields []string) {
	p.checkOpen()
	p.env.Paths(fields)
	p.written = append(p.written, fields...)
}

// claim takes a name for state or a timer.
func (p *Plan) claim(name string) {
	p.checkOpen()
	switch {
	case name == "" || strings.ContainsRune(name, endOfName):
		p.refuse("%q cannot be the name of state or a timer", name)
	case slices.Contains(p.names, name):
		p.refuse("the name %q is declared twice", name)
	}
	p.names = append(p.names, name)
}

// seal ends the declarations, and returns what is wrong with them.
func (p *Plan) seal() error {
	p.sealed = true
	if len(p.routes) == 0 {
		return errors.Join(append(p.problems, errors.New("it handles no events; call OnEvent or OnInput in its setup"))...)
	}
	p.checkHistory()
	p.forgets = p.forgets || p.TTL > 0
	if p.revises && (p.retracted || p.env.HasLateEvents() || p.env.ResumesAfterEnd()) {
		p.reviser = p.env.NewReviser()
		p.env.Paths([]string{config.Revision, config.Deleted})
	}
	if slices.ContainsFunc(p.routes, func(r route) bool { return len(r.key.Fields) != p.keyParts() }) {
		p.refuse("its inputs must have the same number of key fields")
	}
	for _, s := range p.seeds {
		if s.table.Number == host.NoTable {
			continue
		}
		parts := keyPartsOf(p.env.Tables[s.table.Number])
		if parts != p.keyParts() {
			p.refuse("it is seeded from %s, whose key has %d fields where its own has %d", s.table.Label, parts, p.keyParts())
		}
	}
	return errors.Join(p.problems...)
}

func (p *Plan) keyParts() int { return len(p.routes[0].key.Fields) }

// defaultInput returns the input of the events that a call for no event emits, or "" if it could be any.
func (p *Plan) defaultInput() string {
	switch {
	case len(p.env.Pipeline.Inputs) == 1:
		return p.env.Pipeline.Inputs[0].Name
	case len(p.routes) == 1:
		return p.routes[0].input
	}
	return ""
}

// routeOf returns nil for an input that skips the step.
func (p *Plan) routeOf(input string) *route {
	for i := range p.broadcasts {
		if r := &p.broadcasts[i]; r.input == input {
			return r
		}
	}
	for i := range p.routes {
		if r := &p.routes[i]; r.input == input || r.input == "" {
			return r
		}
	}
	return nil
}
