package garnish_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/connector"
	"example.com/garnish/internal/testkit"
)

// hooked is a connector of every kind, each of whose methods fails as a hook says.
type hooked func(method string) error

func (p *program) addHooked(h hooked) {
	registry := p.loader.Connectors
	registry.Sources["hooked"] = func(func(any) error) (connector.Source, error) { return h, h("factory") }
	registry.Fetchers["hooked"] = connector.Fixed[connector.Fetcher](h)
	registry.Sinks["hooked"] = connector.Fixed[connector.Sink](h)
}

func (h hooked) PollInterval() time.Duration {
	_ = h("PollInterval")
	return 0
}

func (h hooked) Partitions(context.Context) ([]string, error) { return []string{"a"}, h("Partitions") }

func (h hooked) Open(context.Context, string, []byte) (connector.Reader, error) { return h, h("Open") }

func (h hooked) Read(context.Context) ([]connector.Record, error) {
	record := connector.Record{JSON: []byte(`{"id":1}`), Position: []byte("1"), Err: h("Read")}
	return []connector.Record{record}, io.EOF
}

func (h hooked) Recover(context.Context, connector.Recovery) (connector.Writer, error) {
	return h, h("Recover")
}

func (h hooked) Acknowledge(context.Context, []byte) error         { return h("Acknowledge") }
func (h hooked) Fetch(context.Context, []string) ([][]byte, error) { return nil, h("Fetch") }
func (h hooked) Write(context.Context, connector.Batch) error      { return h("Write") }
func (h hooked) Prepare(context.Context) ([]byte, error)           { return nil, h("Prepare") }
func (h hooked) Commit(context.Context, []byte) error              { return h("Commit") }
func (h hooked) Close() error                                      { return h("Close") }

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestAPanicIsAnErrorThatNamesItsConnector(t *testing.T) {
	const text = `
inputs: {in: {use: hooked}}
tables: {rows: {use: hooked, key: id, on_demand: true}}
steps: [join: {table: rows, key: id}]
outputs: {out: {use: hooked}}`
	for kind, methods := range map[string][]string{
		"source":  {"factory", "PollInterval", "Partitions", "Open", "Read", "Acknowledge", "Close"},
		"fetcher": {"Fetch"},
		"sink":    {"Recover", "Write", "Prepare", "Commit", "Close"},
	} {
		for _, method := range methods {
			p := newProgram(t)
			p.addHooked(func(called string) error {
				if called == method {
					panic("in " + method)
				}
				return nil
			})
			pipeline, err := p.loader.Parse([]byte(text), "p.yaml")
			if err == nil {
				options := p.options()
				options.UntilEnd = true
				_, err = pipeline.Run(t.Context(), options)
			}
			mentions(t, fmt.Sprint(err), kind+" hooked", "panicked: in "+method, "connector_faults_test.go:")
		}
	}
}

// stopInOutage stops a run once a method of its sink has failed, which it does for good.
func stopInOutage(t *testing.T, p *program, method, text string) error {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	p.addHooked(func(called string) error {
		if called != method {
			return nil
		}
		stop()
		return &connector.OutageError{Err: errors.New("it is down")}
	})
	_, err := p.parse(text+"\noutputs: {out: {use: hooked}}").Run(ctx, p.options())
	if errors.Is(err, context.Canceled) {
		t.Errorf("%v passes for a stop", err)
	}
	return err
}

func TestAStopDuringASinksOutageFails(t *testing.T) {
	t.Parallel()
	var runs sync.WaitGroup // each waits out the time that a stop allows
	defer runs.Wait()
	for use, outcome := range map[string]string{"channel": "may be lost", "events": "nothing is lost"} {
		for _, method := range []string{"Recover", "Write", "Prepare", "Commit"} {
			runs.Go(func() {
				p := newProgram(t)
				p.events.add(`{"n":1}`)
				channel := make(chan numbered, 1)
				channel <- numbered{1}
				p.loader.Connectors.Sources["channel"] = connector.Fixed(connector.FromChannel(channel))
				err := stopInOutage(t, p, method, "inputs: {in: {use: "+use+"}}")
				mentions(t, fmt.Sprint(err), "output out", "it is down", outcome)
			})
		}
	}
}

func TestAStopDuringASinksOutageFailsOnTheKafkaRunner(t *testing.T) {
	t.Parallel()
	_, kafka := startBrokers(t, "in")
	kafka.Produce("in", testkit.Record(0, "", `{"n":1}`))
	text := fmt.Sprintf("kafka: {brokers: %q}\nrunner: kafka\ninputs: {in: {topic: in}}", kafka.Brokers[0])
	mentions(t, fmt.Sprint(stopInOutage(t, newProgram(t), "Write", text)), "output out", "it is down", "nothing is lost")
}

func TestIndentedJSONComesOutOnOneLine(t *testing.T) {
	p := newProgram(t)
	p.loader.Connectors.Fetchers["directory"] = connector.Fixed[connector.Fetcher](directory{"ada": "{\r\n \"tags\": [\n  \"a b\"\n ]\n}\n"})
	indented := func([]json.RawMessage) (json.RawMessage, error) { return []byte("[\n1\n]"), nil }
	p.loader.Connectors.Functions["indented"] = connector.Function{Arity: 1, Call: indented}
	p.events.add("{\n\"user\": \"ada\"}")
	p.runToEnd(`
inputs: {in: {use: events}}
tables: {users: {use: directory, key: id, on_demand: true}}
steps: [join: {table: users, key: user}, set: {list: indented(user)}]
outputs: {out: {use: vault}}`)
	sameEvents(t, p.vault.events(), `{"user":"ada","users":{"tags":["a b"]},"list":[1]}`)
}

func TestReportsOfBadRecordsHoldNoSecret(t *testing.T) {
	const secret = "open-sesame"
	for method, text := range map[string]string{
		"Fetch": "inputs: {in: {use: events}}\ntables: {rows: {use: leaky, with: {token: %s}, key: id, on_demand: true}}\nsteps: [join: {table: rows, key: id}]",
		"input": "inputs: {in: {use: leaky, with: {token: %s}}}",
		"table": "inputs: {in: {use: events}}\ntables: {rows: {use: leaky, with: {token: %s}, key: id}}\nsteps: [join: {table: rows, key: id}]",
	} {
		leaky := hooked(func(called string) error {
			if called == "Read" || called == "Fetch" {
				return &connector.KeyError{Err: errors.New("refused " + secret)}
			}
			return nil
		})
		p := newProgram(t)
		p.loader.Connectors.Sources["leaky"] = func(func(any) error) (connector.Source, error) { return leaky, nil }
		p.loader.Connectors.Fetchers["leaky"] = func(func(any) error) (connector.Fetcher, error) { return leaky, nil }
		p.events.add(`{"id":1}`)
		p.runToEnd(fmt.Sprintf(text, secret) + "\non_error: bad\noutputs: {out: {file: out.jsonl}, bad: {use: vault}}")
		reports := strings.Join(p.vault.events(), "\n")
		if !strings.Contains(reports, "refused ***") || strings.Contains(reports, secret) {
			t.Errorf("%s: the reports are %s", method, reports)
		}
	}
}

func TestAFiniteRunWithoutStateCommitsOnlyIfItSucceeds(t *testing.T) {
	const count = 40 // of a mebibyte each, so that the sink prepares several times
	padding := strings.Repeat("x", 1<<20)
	p := newProgram(t)
	p.state = ""
	endsBadly := true
	p.loader.Connectors.Sources["large"] = connector.Fixed(connector.FromSeq(func(yield func(any) bool) {
		for n := range count {
			if !yield(map[string]any{"n": n, "padding": padding}) {
				return
			}
		}
		if endsBadly {
			yield("not an object")
		}
	}))
	const text = "inputs: {in: {use: large}}\ncommit_interval: 1ms\noutputs: {out: {use: vault}}"

	if err := p.tryToEnd(text); err == nil {
		t.Fatal("the run did not fail")
	}
	equal(t, "the number of visible events", len(p.vault.events()), 0)
	equal(t, "the number of batches left prepared", len(p.vault.prepared), 0)

	endsBadly = false
	p.runToEnd(text)
	equal(t, "the number of visible events", len(p.vault.events()), count)
	for n, event := range p.vault.events() {
		if !strings.HasPrefix(event, fmt.Sprintf(`{"n":%d,`, n)) {
			t.Fatalf("event %d is %.20s", n, event)
		}
	}
}

func TestCancellingResultsYieldsTheContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range garnish.Results[numbered](ctx, counting(t, math.MaxInt, ""), garnish.Options{}) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("the last error is %v", last)
	}
}

func TestAServersRefusalOfAKeyQuotesNoSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("X-Token"), http.StatusBadRequest)
	}))
	defer server.Close()
	p := newProgram(t)
	p.events.add(`{"id":1}`)
	p.runToEnd(fmt.Sprintf(`
inputs: {in: {use: events}}
tables: {rows: {http: {url: "%s/{id}", headers: {X-Token: open-sesame}}, key: id, on_demand: true}}
steps: [join: {table: rows, key: id}]
on_error: bad
outputs: {out: {file: out.jsonl}, bad: {use: vault}}`, server.URL))
	if reports := p.vault.events(); len(reports) != 1 || strings.Contains(reports[0], "open-sesame") {
		t.Errorf("the reports are %q", reports)
	}
}
