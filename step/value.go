package step

import (
	"iter"
	"time"

	"example.com/garnish/internal/steps/process/host"
)

// State is a [Value], [Reduced], [Aggregate], [List] or [Map].
//
// Each has a name, which it is stored under, and is kept for each key. Values are
// stored as encoding/json encodes them, so only their exported fields are kept,
// and what is read is a copy.
type State interface {
	// Clear removes the key's part of the state.
	Clear(c Context)
	isEmpty(c Context) bool
}

// state is what all kinds of State have.
type state struct{ declared *host.State }

// Clear removes the key's part of the state.
func (s state) Clear(c Context)        { c.call.Task.Clear(s.declared) }
func (s state) isEmpty(c Context) bool { return c.call.Task.IsEmpty(s.declared) }

// elements yields the subkeys and values of a list or a map, from a subkey on.
func (s state) elements(c Context, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(subkey, value []byte) bool) { c.call.Task.Scan(s.declared, from, yield) }
}

// StateOption changes how state is kept.
type StateOption struct{ apply func(*host.State) }

// TTL has a value, and each element of a list or a map, expire this long after
// it was last written, in event time. Zero is never. What has expired is seen
// only by a late event from before then, and is removed once late_limit has passed.
func TTL(d time.Duration) StateOption {
	return StateOption{func(declared *host.State) { declared.TTL = d }}
}

// PerTask has all keys of a task share the state. On the local runner there is
// one task. Such state can have no TTL.
func PerTask() StateOption {
	return StateOption{func(declared *host.State) { declared.PerTask = true }}
}

func (s *Setup) declare(kind host.Kind, name string, options []StateOption) state {
	declared := &host.State{Kind: kind, Name: name}
	for _, option := range options {
		option.apply(declared)
	}
	s.plan.AddState(declared)
	return state{declared}
}

// Value is state that holds one T.
type Value[T any] struct{ state }

// NewValue declares a Value.
func NewValue[T any](s *Setup, name string, options ...StateOption) Value[T] {
	return Value[T]{s.declare(host.Single, name, options)}
}

// Get returns the value, or zero and false if there is none.
func (v Value[T]) Get(c Context) (value T, found bool) {
	return decode[T](c, v.declared.Name, c.call.Task.Get(v.declared, nil))
}

// Set stores the value.
func (v Value[T]) Set(c Context, value T) {
	c.call.Task.Set(v.declared, nil, encode(c, v.declared.Name, value))
}

// Reduced is state that folds values into one of their own type.
type Reduced[T any] struct {
	state
	reduce func(T, T) T
}

// NewReduced declares a Reduced. The first value is kept as it is.
func NewReduced[T any](s *Setup, name string, reduce func(kept, added T) T, options ...StateOption) Reduced[T] {
	return Reduced[T]{s.declare(host.Single, name, options), reduce}
}

// Add folds a value in, and returns the result so far.
func (r Reduced[T]) Add(c Context, value T) T {
	if kept, found := r.Get(c); found {
		value = r.reduce(kept, value)
	}
	Value[T]{r.state}.Set(c, value)
	return value
}

// Get returns the result, or zero and false if nothing has been added.
func (r Reduced[T]) Get(c Context) (result T, found bool) { return Value[T]{r.state}.Get(c) }

// Set replaces the result so far, as when it is seeded from a table.
func (r Reduced[T]) Set(c Context, result T) { Value[T]{r.state}.Set(c, result) }

// Aggregate is state that folds values into a Sum, from which it works out a result.
type Aggregate[In, Sum, Out any] struct {
	state
	add    func(Sum, In) Sum
	result func(Sum) Out
}

// NewAggregate declares an Aggregate. The sum starts as zero.
func NewAggregate[In, Sum, Out any](s *Setup, name string, add func(Sum, In) Sum, result func(Sum) Out, options ...StateOption) Aggregate[In, Sum, Out] {
	return Aggregate[In, Sum, Out]{s.declare(host.Single, name, options), add, result}
}

// Add folds a value in, and returns the result so far.
func (a Aggregate[In, Sum, Out]) Add(c Context, value In) Out {
	sum, _ := Value[Sum]{a.state}.Get(c)
	sum = a.add(sum, value)
	Value[Sum]{a.state}.Set(c, sum)
	return a.result(sum)
}

// Get returns the result, or zero and false if nothing has been added.
func (a Aggregate[In, Sum, Out]) Get(c Context) (result Out, found bool) {
	if sum, found := (Value[Sum]{a.state}).Get(c); found {
		return a.result(sum), true
	}
	return result, false
}
