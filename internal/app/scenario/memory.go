package scenario

import (
	"cmp"
	"log/slog"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
)

// RunInMemory runs every script as a subtest on the driver behind garnishtest,
// where time passes only while a script waits for something.
func RunInMemory(t *testing.T, layout sandbox.Layout) {
	eachScript(t, func(t *testing.T, script string) {
		settings, _, _ := strings.Cut(script, "\n---\n")
		p, err := config.ParseDetached([]byte(settings), "pipeline.yaml")
		if err != nil {
			t.Fatal(err)
		}
		m := &memory{t: t, outputs: map[string][]string{}}
		m.box, err = inspect.Sandbox(p, plan.Options{Log: slog.New(slog.NewTextHandler(&m.log, nil))}, layout)
		if err != nil {
			t.Fatal(err)
		}
		defer m.box.Close()
		placed, err := place(settings, m)
		if err != nil {
			t.Fatal(err)
		}
		play(t, script, placed, m, m)
	})
}

// memory is both the Backend and the host of a script.
type memory struct {
	t       *testing.T
	box     *sandbox.Sandbox
	log     strings.Builder
	failure error // what has stopped the run
	outputs map[string][]string
}

func (*memory) Pipeline() Settings     { return Settings{} }
func (*memory) Input(string) Settings  { return Settings{} }
func (*memory) Table(Table) Settings   { return Settings{} }
func (*memory) Output(string) Settings { return Settings{} }

func (m *memory) note(err error) { m.failure = cmp.Or(m.failure, err) }

func (m *memory) Event(input, record string) error {
	m.note(m.box.Send(input, sandbox.Record{JSON: []byte(record)}))
	return nil
}

func (m *memory) Row(table Table, record string) error {
	m.note(m.box.Put(table.Name, sandbox.Record{JSON: []byte(record)}))
	return nil
}

func (m *memory) Delete(table Table, key, at string) error {
	var when event.Time
	if at != "" {
		parsed, err := time.Parse(time.RFC3339, at)
		if err != nil {
			return err
		}
		when = event.TimeOf(parsed)
	}
	m.note(m.box.Delete(table.Name, when, event.Place{}, strings.Trim(key, `"`)))
	return nil
}

func (m *memory) Read(output string) ([]string, error) {
	events, err := m.box.Output(output)
	for _, e := range events {
		m.outputs[output] = append(m.outputs[output], string(e))
	}
	return m.outputs[output], err
}

func (m *memory) start() {
	m.note(m.box.Start())
	if m.failure == nil {
		m.note(m.box.Run())
	}
}

func (m *memory) kill() { m.stop() }

func (m *memory) stop() {
	m.note(m.box.Crash())
	if m.failure != nil {
		m.t.Fatal(m.failure)
	}
}

func (m *memory) fails(text string) {
	m.await("a failure", func() bool { return m.failure != nil })
	if !strings.Contains(m.failure.Error(), text) {
		m.t.Fatalf("the run failed with %q, and not with %q", m.failure, text)
	}
	m.failure = nil
}

func (m *memory) logs(text string) {
	m.await(text+" in the log", func() bool { return strings.Contains(m.log.String(), text) })
}

func (m *memory) await(what string, done func() bool) {
	const patience, pause = time.Minute, 100 * time.Millisecond
	for began := m.now(); !done(); m.sleep(pause) {
		if m.now().Sub(began) > patience {
			m.t.Fatalf("waited in vain for %s; the failure is %v, and the log:\n%s", what, m.failure, &m.log)
		}
	}
}

func (m *memory) sleep(d time.Duration) { m.note(m.box.Advance(d)) }
func (m *memory) now() time.Time        { return m.box.Now().Std() }
