// Package garnishtest tests a pipeline with no sources, no brokers and no waiting.
//
// A [Tester] runs the real steps, tables and state in memory, under a clock that
// only the test moves. Each call returns once all that follows from it has
// happened. Keyed steps run in several separate tasks, as on a cluster, so state
// that is not kept under the right key goes missing here too.
//
// Rows and events are JSON text, whatever the format of their real source. Any
// fault ends the test.
package garnishtest

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/connector"
	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/step"
)

const defaultTasks = 4

// Options say how a pipeline is run. The zero value is ready for use.
type Options struct {
	// Steps are the Go steps that the pipeline may name with use.
	Steps []step.Definition
	// Connectors give the functions that the pipeline may call. The settings of its
	// sources, fetchers and sinks are checked, but none of those is opened.
	Connectors connector.Registry
	// Calls stand in for services. For the into of each call step, it has the expression that gives the reply.
	Calls map[string]string
	// Partitions is how many each input has; by default 1. One that is silent holds
	// event time back until the clock has moved by the input's idle time.
	Partitions int
	// Tasks is how many run each keyed step; by default 4. Events of one key keep
	// their order. What falls due for several keys at once leaves task by task.
	Tasks int
	// Start is what the wall clock says at first; by default, 2100-01-01 in UTC.
	Start time.Time
}

// Tester is a pipeline under test. It is closed when the test ends.
type Tester struct {
	t   testing.TB
	box *sandbox.Sandbox
}

// Load returns a tester of a pipeline file. Variables that only say where its
// sources and outputs are need not be set.
func Load(t testing.TB, path string, options Options) *Tester {
	t.Helper()
	p, err := config.Loader{Connectors: options.Connectors, Detached: true}.Load(path)
	return open(t, p, err, options)
}

// Parse is [Load] for a pipeline's text. Its inputs, tables and outputs need not
// name a file or a topic; if they do not, it is live.
func Parse(t testing.TB, text string, options Options) *Tester {
	t.Helper()
	p, err := config.Loader{Connectors: options.Connectors, Detached: true}.Parse([]byte(text), "pipeline.yaml")
	return open(t, p, err, options)
}

// New is [Load] for a pipeline that was built in Go.
func New(t testing.TB, s garnish.Spec, options Options) *Tester {
	t.Helper()
	p, err := config.Loader{Connectors: options.Connectors}.Resolve(s)
	return open(t, p, err, options)
}

func open(t testing.TB, p *config.Pipeline, err error, options Options) *Tester {
	t.Helper()
	tester := &Tester{t: t}
	tester.must(err)
	p, err = inspect.WithoutCalls(p, options.Calls)
	tester.must(err)
	tester.box, err = inspect.Sandbox(p,
		plan.Options{Steps: options.Steps, Log: slog.New(slog.NewTextHandler(t.Output(), nil))},
		sandbox.Layout{Partitions: options.Partitions, Tasks: cmp.Or(options.Tasks, defaultTasks), Start: options.Start})
	tester.must(err)
	tester.box.RowsMayFollow = true
	t.Cleanup(func() { tester.must(tester.box.Close()) })
	return tester
}

func (t *Tester) must(err error) {
	if err != nil {
		t.t.Helper()
		t.t.Fatal(err)
	}
}

// Put adds or replaces rows of a table. Those before the first event are its
// first load. A table that has had no Put by then loads its file, if it has one.
func (t *Tester) Put(table string, rows ...string) {
	t.t.Helper()
	t.must(t.box.Put(table, records(rows)...))
}

// Delete removes a row from a table as of now, given each part of its key as text.
func (t *Tester) Delete(table string, key ...string) {
	t.t.Helper()
	t.must(t.box.Delete(table, 0, event.Place{}, key...))
}

// History adds rows to the history of a step, before all but [Tester.Put]. A step
// goes by its name or, if no other is of its kind, by that.
func (t *Tester) History(step string, rows ...string) {
	t.t.Helper()
	t.must(t.box.History(step, records(rows)...))
}

// Send writes events to an input, to each of its partitions in turn.
func (t *Tester) Send(input string, events ...string) {
	t.t.Helper()
	t.must(t.TrySend(input, events...))
}

// TrySend is [Tester.Send] for events that may stop the run, and returns why they did.
func (t *Tester) TrySend(input string, events ...string) error {
	t.t.Helper()
	t.must(t.box.Start())
	return t.box.Send(input, records(events)...)
}

// Advance moves the wall clock on. Event time follows it once the inputs are idle.
func (t *Tester) Advance(by time.Duration) {
	t.t.Helper()
	if by < 0 {
		t.t.Fatalf("the clock cannot go back, and was to move by %v", by)
	}
	t.must(t.box.Start())
	t.must(t.box.Advance(by))
}

// Now returns what the wall clock says.
func (t *Tester) Now() time.Time { return t.box.Now().Std().UTC() }

// End ends the inputs for good: what waits leaves as a miss, and windows close.
func (t *Tester) End() {
	t.t.Helper()
	t.must(t.box.Start())
	t.must(t.box.End())
}

// Crash kills every task and starts it again from its stored state.
func (t *Tester) Crash() {
	t.t.Helper()
	t.must(t.box.Start())
	t.must(t.box.Crash())
	t.must(t.box.Run())
}

// Output returns the events that an output has had since it was last read. The
// name "" stands for the end of the chain.
func (t *Tester) Output(name string) []string {
	t.t.Helper()
	events, err := t.box.Output(name)
	t.must(err)
	var texts []string
	for _, e := range events {
		texts = append(texts, string(e))
	}
	return texts
}

// Read is [Tester.Output] with each event decoded by [json.Unmarshal].
func Read[T any](t *Tester, output string) []T {
	t.t.Helper()
	var values []T
	for _, text := range t.Output(output) {
		var value T
		t.must(json.Unmarshal([]byte(text), &value))
		values = append(values, value)
	}
	return values
}

// State returns a key's state in a step as JSON, or "" if it has none. The step is
// named as for [Tester.History]. Each part of the key is text.
func (t *Tester) State(step string, key ...string) string {
	t.t.Helper()
	t.must(t.box.Start())
	state, err := t.box.State(step, key...)
	t.must(err)
	return string(state)
}

// Parked returns how many events are waiting.
func (t *Tester) Parked() int { return int(t.box.Parked()) }

func records(texts []string) []sandbox.Record {
	all := make([]sandbox.Record, len(texts))
	for i, text := range texts {
		all[i].JSON = append([]byte{}, text...)
	}
	return all
}
