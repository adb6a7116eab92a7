// Package step is for writing steps of your own in Go.
//
// [Define] gives a step a name, by which a pipeline uses it:
//
//	steps:
//	  - process: {key: card, use: count, with: {into: n}}
//
// Its setup function declares the step's state, timers, tables and outputs, and
// the handlers that use them. Pass the result to cli.Main or garnish.Options.
//
// Garnish commits state, timers and output together, so each event has its effect
// exactly once. A handler that returns an error or panics leaves no trace in
// them, and its event is a bad event. So is one for which a method here fails, as
// when a field has the wrong type; that is why few of them return errors.
//
// Handlers of different tasks run at the same time, and after a crash they run
// again. So they keep what they must remember in state, and not in variables.
package step

import (
	"example.com/garnish/internal/steps/process/host"
)

// Definition is a step that pipelines can use by its name.
type Definition struct{ definition }

type definition = host.Definition

// Define returns a step. Setup is called when a pipeline that uses the step is
// checked, and an error from it says that the pipeline is wrong.
//
// Settings is a struct that takes the step's "with"; use struct{} for none. A
// field is named by its json tag, or else by its name in snake_case, and may have
// a tag such as default:"5m". It may be a string, bool, number, time.Duration or
// encoding.TextUnmarshaler, or a pointer, slice, map or struct of those.
func Define[Settings any](name string, setup func(s *Setup, with Settings) error) Definition {
	return Definition{host.Define(name, func(plan host.Planner) error {
		var with Settings
		if err := plan.Decode(&with); err != nil {
			return err
		}
		return setup(&Setup{plan}, with)
	})}
}

// Setup takes a step's declarations. It is of no use once setup has returned.
type Setup struct{ plan host.Planner }

// Handler takes one event. The event then goes on to the next step, with the
// handler's edits, unless the handler has dropped or routed it.
type Handler func(c Context, e Event) error

func (h Handler) bridged() host.Handler {
	return func(call *host.Call) error { return h(Context{call}, Event{call, call.Event}) }
}

// OnEvent sets the handler for events of every input that has none of its own.
func (s *Setup) OnEvent(handle Handler) { s.plan.OnEvent(handle.bridged()) }

// OnInput sets the handler for the events of one input, and the fields that make
// their key if those are not the step's. Inputs share the state of equal keys.
// Events that no handler takes skip the step.
func (s *Setup) OnInput(input string, handle Handler, key ...string) {
	s.plan.OnInput(input, handle.bridged(), key)
}

// OnNoKey sets the handler for events whose key is null or absent, which
// otherwise skip the step. It cannot use timers, or state that is kept by key.
func (s *Setup) OnNoKey(handle Handler) { s.plan.OnNoKey(handle.bridged()) }

// OnBroadcast sets the handler for an input whose events reach every task, such as one
// of commands. It is called once in each task, with no key: it can use state that is
// [PerTask], and start a [Sweep]. The event goes no further. What the handler emits or
// routes, and its failure, comes out once for each task.
func (s *Setup) OnBroadcast(input string, handle Handler) {
	s.plan.OnBroadcast(input, handle.bridged())
}

// OnHistory sets the handler for the rows of the step's "history", which are loaded
// once, before its first event. They come in the order in which they are read, each
// with its key and time. State and timers are kept, and nothing is output.
func (s *Setup) OnHistory(handle Handler) { s.plan.OnHistory(handle.bridged()) }

// OnExpiry sets what is done when a key's ttl ends. At the end of input, every key
// expires. A late event from before that end still finds the key's state. The handler
// is then called again, and what it emits has _revision.
func (s *Setup) OnExpiry(handle func(c Context) error) {
	s.plan.OnExpiry(func(call *host.Call) error { return handle(Context{call}) })
}

// HandlesRetractions declares that the step's handlers check [Event.Retracted], and
// take such an event out of their state.
func (s *Setup) HandlesRetractions() { s.plan.HandleRetractions() }

// Withdraws declares that the step calls [Event.Withdraw].
func (s *Setup) Withdraws() { s.plan.Revises() }

// Writes declares fields that the step sets or emits. That gives them columns in
// a CSV output, and makes them faster to set.
func (s *Setup) Writes(fields ...string) { s.plan.Writes(fields) }

// Output is one of the pipeline's outputs, for [Event.Route].
type Output struct {
	number   int
	declared bool
}

// Output declares that the step sends events to an output of the pipeline. So
// that output does not take the end of the chain, unless it has default: true.
func (s *Setup) Output(name string) Output { return Output{s.plan.Output(name), true} }
