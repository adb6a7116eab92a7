package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// The bounds on one evaluation. Work is counted in bytes handled.
const (
	mostWork  = 256 << 20
	mostBytes = 32 << 20 // of values built
	nodeWork  = 16       // what it costs to evaluate one node in a loop
	itemBytes = 48       // what it costs to unpack one element or member

	// A frugal program may handle or build this much, and the event so many times over.
	frugalWork   = 1 << 20
	frugalPasses = 64

	replacement = "\uFFFD"
)

var (
	errTooMuchWork = errors.New("the expression does too much work on one event; look for loops within loops")
	errTooLarge    = errors.New("the expression builds too many values on one event; look for long ranges and repeats")
)

// run is the state of one evaluation. It keeps its first error; after that,
// loops stop, nothing is called and values mean nothing.
type run struct {
	event  *event.Event
	arena  *event.Arena
	lookup Lookup
	zones  event.Zones
	stack  []value // variables, then the arguments of calls under way
	work   int
	bytes  int
	err    error
}

var runs = sync.Pool{New: func() any { return new(run) }}

func (p *Program) start(e *event.Event, lookup Lookup) *run {
	r := runs.Get().(*run)
	r.event = e
	r.arena = e.Arena()
	r.lookup = lookup
	r.zones = p.zones
	r.reserve(p.variables)
	if p.frugal {
		allowed := frugalWork + frugalPasses*e.Size()
		r.work = max(mostWork-allowed, 0)
		r.bytes = max(mostBytes-allowed, 0)
	}
	return r
}

func (r *run) reserve(variables int) { r.stack = slices.Grow(r.stack[:0], variables)[:variables] }

func (r *run) finish() error {
	err := r.err
	clear(r.stack)
	*r = run{stack: r.stack}
	runs.Put(r)
	return err
}

func (r *run) fail(err error) value {
	if r.err == nil {
		r.err = err
	}
	return null
}

func (r *run) failf(format string, args ...any) value { return r.fail(fmt.Errorf(format, args...)) }

// spend pays for work and reports whether the run may go on.
func (r *run) spend(work int) bool {
	r.work += work
	if r.work > mostWork {
		r.fail(errTooMuchWork)
	}
	return r.err == nil
}

// claim pays for memory and reports whether the run may go on.
func (r *run) claim(size int) bool {
	r.bytes += size
	if r.bytes > mostBytes {
		r.fail(errTooLarge)
	}
	return r.err == nil
}

// keep returns the JSON value that was appended to the arena's tail.
func (r *run) keep(built []byte) value {
	if !r.claim(len(built)) {
		return null
	}
	return fromJSON(r.arena.Keep(built))
}

func (r *run) json(v value) []byte {
	if v.raw != nil {
		return v.raw
	}
	built := r.arena.Keep(v.appendJSON(r.arena.Tail()))
	r.claim(len(built))
	return built
}

func (r *run) truth(v value) bool {
	if v.kind > kindBool {
		r.failf("a condition must be true or false, not %s; compare it with something", v.kind)
		return false
	}
	return v.bits != 0
}

// text returns the content of text, or how any other single value is written.
func (r *run) text(v value) []byte {
	if v.kind > kindText {
		r.failf("text is needed, not %s", v.kind)
		return nil
	}
	raw := r.json(v)
	if hasEscape(raw) && r.claim(len(raw)) {
		return r.arena.Keep(event.AppendText(r.arena.Tail(), raw))
	}
	return event.Text(raw)
}

func (r *run) string(v value) string { return string(r.text(v)) }

func (r *run) int(v value) int {
	if v.kind == kindInt {
		return int(v.bits)
	}
	if v.isNumber() {
		d := r.decimal(v)
		whole := d.Round(0, decimal.TowardZero)
		if n, ok := whole.Coefficient(); ok && whole.Cmp(d) == 0 {
			return int(n)
		}
	}
	r.failf("a whole number is needed, not %.40s", r.json(v))
	return 0
}

func (r *run) newText(text string) value {
	return r.keep(event.AppendString(r.arena.Tail(), strings.ToValidUTF8(text, replacement)))
}

func (r *run) newArray(elements []value) value {
	built := append(r.arena.Tail(), '[')
	for _, element := range elements {
		built = element.appendJSON(event.AppendComma(built))
		if len(built) > mostBytes {
			break
		}
	}
	return r.keep(append(built, ']'))
}

// newObject takes names and values in turn. A repeated name keeps its first
// place and its last value.
func (r *run) newObject(members []value) value {
	var names []string
	values := map[string]value{}
	for pair := range slices.Chunk(members, 2) {
		name := r.string(pair[0])
		if _, seen := values[name]; !seen {
			names = append(names, name)
		}
		values[name] = pair[1]
	}
	built := append(r.arena.Tail(), '{')
	for _, name := range names {
		built = append(event.AppendString(event.AppendComma(built), name), ':')
		built = values[name].appendJSON(built)
		if len(built) > mostBytes {
			break
		}
	}
	return r.keep(append(built, '}'))
}

func (r *run) elements(array value) (elements []value) {
	for element := range event.Elements(array.raw) {
		if !r.claim(itemBytes) {
			return nil
		}
		elements = append(elements, fromJSON(element))
	}
	return elements
}

// members returns an object's names and values in turn.
func (r *run) members(object value) (members []value) {
	for name, member := range event.Members(object.raw) {
		if !r.claim(2 * itemBytes) {
			return nil
		}
		members = append(members, fromJSON(name), fromJSON(member))
	}
	return members
}

// countItems counts an array's elements or an object's members.
func countItems(v value) (count int) {
	for range event.Elements(v.raw) {
		count++
	}
	for range event.Members(v.raw) {
		count++
	}
	return count
}
