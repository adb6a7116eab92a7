package pipeline

import "time"

// Step is one link of the chain. Exactly one of its kinds is set.
type Step struct {
	Name string `setting:"name" doc:"Names the step in reports and its state across edits."`
	When string `setting:"when" is:"expression" doc:"Events for which this is not true skip the step."`

	Join    *Join        `setting:"join" is:"kind" doc:"Adds a table's row to the event."`
	Set     []Assignment `setting:"set" is:"kind" doc:"Sets fields, in order. Setting _time re-times the event, and setting \".\" merges an object into it."`
	Remove  []string     `setting:"remove" is:"kind" doc:"Removes fields."`
	Filter  string       `setting:"filter" is:"kind expression" doc:"Keeps only the events for which this is true."`
	Explode string       `setting:"explode" is:"kind" doc:"Makes an event for each element of this array field."`
	Route   string       `setting:"route" is:"kind" doc:"Sends the event to this output, where it leaves the chain."`
	Copy    string       `setting:"copy" is:"kind" doc:"Writes the event to this output, and lets it go on."`

	Features *Features `setting:"features" is:"kind" doc:"Adds rolling aggregates of the key's events."`
	Window   *Window   `setting:"window" is:"kind" doc:"Replaces events by an aggregate for each window."`
	Dedupe   *Dedupe   `setting:"dedupe" is:"kind" doc:"Drops repeats of a key."`
	Pair     *Pair     `setting:"pair" is:"kind" doc:"Joins the events of two inputs."`
	Sequence *Sequence `setting:"sequence" is:"kind" doc:"Replaces a key's events by the matches of a pattern."`
	Process  *Process  `setting:"process" is:"kind" doc:"Runs a step that is written in Go."`
	Rules    *Rules    `setting:"rules" is:"kind" doc:"Applies the rules in a table."`
	Parse    *Patterns `setting:"parse" is:"kind" doc:"Takes a text apart with the patterns in a table."`
	Call     *Call     `setting:"call" is:"kind" doc:"Posts to a service, such as a model, and adds its reply to the event."`
	Hold     *Hold     `setting:"hold" is:"kind" doc:"Parks a key's events while a table has a row for it."`

	derived //nolint:unused // Package config reads it.
}

// Assignment gives a field the value of an expression.
type Assignment struct{ Field, Expression string }

// Rules applies the rules in a table.
type Rules struct {
	Table string `setting:"table" is:"required" doc:"The table of rules, each {id, key, compute, when, set, route, drop, priority, enabled, valid_from, valid_until}."`
	Match string `setting:"match" default:"all" enum:"all first" doc:"Whether all the rules that hold fire, or only the first by priority."`
	Into  string `setting:"into" default:"rules" doc:"The field that gets the ids of the rules that fired."`

	Key     []string      `setting:"key" is:"key" doc:"The field or fields that the key of every rule with compute must include. On Kafka the step is spread over tasks by them. Default: rules may have any keys, and share one task."`
	Keep    time.Duration `setting:"keep" doc:"How much of the stream to keep, so that a rule with compute that is added or changed while running is right from its first event. Default: none."`
	History *Source       `setting:"history" doc:"Earlier events, loaded before the first event and not output. Rules with compute count them. Its time and zone default to the input's."`

	derived //nolint:unused // Package config reads it.
}

// Patterns takes a text apart with the patterns in a table.
type Patterns struct {
	Field  string `setting:"field" is:"required" doc:"The field that holds the text."`
	Table  string `setting:"table" is:"required" doc:"The table of patterns, each {id, pattern, priority, enabled}: RE2 with named groups. The first that matches wins."`
	Into   string `setting:"into" default:"." doc:"The field that gets the groups, or \".\" to set them in the event itself."`
	Types  Types  `setting:"types" enum:"text number boolean" doc:"One type for all groups, or types by group. Default: text."`
	OnMiss string `setting:"on_miss" default:"keep" doc:"What an event that no pattern matches does: keep, drop, fail, or the name of an output to leave by."`
}

// Call asks a service about each event.
type Call struct {
	URL         string            `setting:"url" is:"required" doc:"An http:// or https:// URL."`
	Headers     map[string]string `setting:"headers" doc:"Headers to send with each request."`
	Body        string            `setting:"body" is:"expression" doc:"What to send for an event, as JSON. Default: the whole event."`
	Into        string            `setting:"into" is:"required" doc:"The field that gets the reply."`
	Batch       int               `setting:"batch" doc:"Sends an array of up to this many bodies, to be answered by an array in the same order. Default: one body, as it is."`
	Concurrency int               `setting:"concurrency" default:"8" doc:"The most requests in flight at once."`
	Timeout     time.Duration     `setting:"timeout" default:"10s" doc:"How long a request may take."`
	OnFail      string            `setting:"on_fail" default:"retry" doc:"What a failed request does: retry, keep (null, with the reason in _miss), or the name of an output to leave by."`
}
