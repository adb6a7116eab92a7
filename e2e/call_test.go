package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

// model doubles each number of a batch. It refuses a batch that has -1, never answers one that has -2, and gives NaN for -3.
type model struct {
	*httptest.Server
	down                              atomic.Bool
	requests, inFlight, mostAtOneTime atomic.Int64
}

func newModel(s *site) *model {
	m := &model{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		if now := m.inFlight.Add(1); now > m.mostAtOneTime.Load() {
			m.mostAtOneTime.Store(now)
		}
		body, _ := io.ReadAll(r.Body) // one that is cut short does not parse
		m.inFlight.Add(-1)
		var numbers []int
		switch {
		case m.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case json.Unmarshal(body, &numbers) != nil, strings.Contains(string(body), "-1"):
			w.WriteHeader(http.StatusBadRequest)
		case strings.Contains(string(body), "-2"):
			<-r.Context().Done()
		case strings.Contains(string(body), "-3"):
			fmt.Fprint(w, "[NaN]")
		default:
			for i := range numbers {
				numbers[i] *= 2
			}
			_ = json.NewEncoder(w).Encode(numbers) // the caller may have been killed
		}
	}))
	s.t.Cleanup(m.Close)
	return m
}

func (s *site) callPipeline(m *model, input, steps string) {
	s.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {%s}}\nsteps:\n%soutputs:\n  out: {file: out.jsonl, default: true}\n%s",
		input, strings.ReplaceAll(steps, "URL", m.URL), withErrors))
}

func withN(numbers ...int) string {
	return lines(len(numbers), func(i int) string { return fmt.Sprintf("{\"n\":%d}\n", numbers[i]) })
}

func (s *site) expectOut(want string) { s.expectFile("out.jsonl", want) }

func (s *site) expectFile(name, want string) {
	s.t.Helper()
	if got := s.read(name); got != want {
		s.t.Fatalf("%s has\n%.2000s\nand should have\n%.2000s\nthe log:\n%s", name, got, want, s.Log())
	}
}

func TestACallAfterAStepWithStateIsBatchedAndKeepsTheOrder(t *testing.T) {
	const count = 5000
	s := newSite(t)
	m := newModel(s)
	s.callPipeline(m, "file: events.jsonl", `  - dedupe: {key: n}
  - call: {url: URL, body: n, into: twice, batch: 50, concurrency: 3}
    when: n % 7 != 0
`)
	s.write("events.jsonl", lines(2*count, func(i int) string { return withN(i / 2) }))
	s.start().Exit(0)
	s.expectOut(lines(count, func(n int) string {
		if n%7 == 0 {
			return withN(n)
		}
		return fmt.Sprintf("{\"n\":%d,\"twice\":%d}\n", n, 2*n)
	}))
	if m.requests.Load() > count/25 || m.mostAtOneTime.Load() > 3 {
		t.Errorf("there were %d requests, %d at one time", m.requests.Load(), m.mostAtOneTime.Load())
	}
}

func TestAWindowAfterACallMissesNoEvent(t *testing.T) {
	s := newSite(t)
	s.callPipeline(newModel(s), "file: events.jsonl, time: ts, lateness: 0s", `  - call: {url: URL, body: "1", into: two, batch: 50}
  - window: {tumble: 100s, allow_late: 0s, compute: {total: {fn: sum, of: two}}}
  - filter: total != 200
`)
	s.write("events.jsonl", lines(3000, func(i int) string { return fmt.Sprintf("{\"ts\":%d}\n", 1_700_000_000+i) }))
	s.start().Exit(0)
	s.expectOut("")
}

func TestWhatAFailedCallDoes(t *testing.T) {
	s := newSite(t)
	m := newModel(s)
	s.write("events.jsonl", withN(1, -1, 3, -3))
	s.callPipeline(m, "file: events.jsonl", "  - call: {url: URL, body: n, into: x, batch: 4}\n")
	s.start().Exit(0)
	s.expectOut(`{"n":1,"x":2}` + "\n" + `{"n":3,"x":6}` + "\n")
	if got := s.read("errors.jsonl"); !strings.Contains(got, "events.jsonl:2") || !strings.Contains(got, "400") {
		t.Errorf("on_error has %s", got)
	}

	s.write("events.jsonl", withN(-1, -2))
	s.callPipeline(m, "file: events.jsonl", "  - call: {url: URL, body: n, into: x, batch: 1, timeout: 1s, on_fail: keep}\n")
	s.start().Exit(0)
	s.expectOut(`{"n":-1,"x":null,"_miss":{"x":"refused"}}` + "\n" + `{"n":-2,"x":null,"_miss":{"x":"timeout"}}` + "\n")
}

func TestABadEventDoesNotHoldBackThoseQueuedBeforeIt(t *testing.T) {
	s := newSite(t)
	s.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {%s}}\nsteps: [call: {url: %q, body: n, into: x, batch: 9}]\noutputs: {out: {file: out.jsonl}}\n", followed, newModel(s).URL))
	s.write("events.jsonl", withN(1)+"{\n")
	s.start().Exit(1, "events.jsonl:2")
	s.expectOut(`{"n":1,"x":2}` + "\n")
}

func TestACallWaitsOutAnOutageThroughAStop(t *testing.T) {
	s := newSite(t)
	m := newModel(s)
	m.down.Store(true)
	s.callPipeline(m, followed, "  - call: {url: URL, body: n, into: x, batch: 2}\n")
	s.write("events.jsonl", withN(1, 2))
	s.start().AwaitLog("waiting for call")
	s.Stop()
	m.down.Store(false)
	s.start("--until-end").Exit(0)
	s.expectOut(`{"n":1,"x":2}` + "\n" + `{"n":2,"x":4}` + "\n")
}

func TestOtherCommandsOnAPipelineThatCalls(t *testing.T) {
	s := newSite(t)
	m := newModel(s)
	s.callPipeline(m, "file: events.jsonl", "  - call: {url: URL, body: n, into: x, batch: 2, on_fail: keep}\n")
	s.write("events.jsonl", withN(21))
	run := func(status int, want string, args ...string) {
		t.Helper()
		command := product.Command(s.dir, args...)
		said, _ := command.CombinedOutput() // the status is checked
		if command.ProcessState.ExitCode() != status || !strings.Contains(string(said), want) {
			t.Errorf("%v ended with %v, and said:\n%s", args, command.ProcessState, said)
		}
	}
	run(0, `"x":42`, "explain", "pipeline.yaml", "--event", `{"n":21}`)
	run(0, "", "check", "--connect", "pipeline.yaml")
	m.down.Store(true)
	run(0, "", "check", "pipeline.yaml")
	run(1, "503", "check", "--connect", "pipeline.yaml")
	s.write("pipeline.test.yaml", "cases: [{name: a, events: {events: [{n: 1}]}, expect: {out: [{n: 1, x: 2}]}}]\n")
	run(1, "calls: {x: EXPRESSION}", "test", "pipeline.yaml")
	s.append("pipeline.test.yaml", "calls: {x: n * 2}\n")
	run(0, "", "test", "pipeline.yaml")
}

func TestARevisionStaysOneEventThroughACall(t *testing.T) {
	s := newSite(t)
	s.callPipeline(newModel(s), followed+", time: ts, lateness: 0s", `  - window: {tumble: 10s, compute: {n: {fn: count}}}
  - filter: n > 0
  - call: {url: URL, body: n, into: x, batch: 9}
  - remove: [window_start, window_end]
`)
	s.write("events.jsonl", `{"ts":1700000000}`+"\n"+`{"ts":1700000015}`+"\n")
	s.start("--until-end").Exit(0)
	s.append("events.jsonl", `{"ts":1700000001}`+"\n")
	s.start("--until-end").Exit(0)
	s.expectOut(`{"n":1,"x":2}` + "\n" + `{"n":2,"_revision":1,"x":4}` + "\n")
}
