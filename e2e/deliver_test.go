package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// hook is a server that takes each Idempotency-Key once, and no batch that has a "bad" event.
type hook struct {
	*httptest.Server
	down atomic.Bool

	mu     sync.Mutex
	bodies map[string]string
	taken  []json.RawMessage
}

func newHook(s *site) *hook {
	h := &hook{bodies: map[string]string{}}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		var batch []json.RawMessage
		switch {
		case err != nil, h.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case json.Unmarshal(body, &batch) != nil, strings.Contains(string(body), `"bad"`):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case !h.take(r.Header.Get("Idempotency-Key"), string(body), batch):
			s.t.Errorf("the key %s stands for two bodies", r.Header.Get("Idempotency-Key"))
		}
	}))
	s.t.Cleanup(h.Close)
	return h
}

func (h *hook) take(key, body string, batch []json.RawMessage) (consistent bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if before, seen := h.bodies[key]; seen {
		return before == body
	}
	h.bodies[key] = body
	h.taken = append(h.taken, batch...)
	return true
}

func (h *hook) events() []json.RawMessage {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.taken)
}

func (h *hook) text() string {
	taken := h.events()
	return lines(len(taken), func(i int) string { return string(taken[i]) + "\n" })
}

func (s *site) postTo(h *hook, input, more string) {
	s.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {%s}}\noutputs:\n  hook: {http: {url: %q, batch: 3}}\n%s", input, h.URL, more))
}

const withErrors = "  errors: {file: errors.jsonl}\non_error: errors\n"

func (s *site) expectPosted(h *hook, users ...string) {
	s.t.Helper()
	if got := h.text(); got != events(users...) {
		s.t.Fatalf("the server has\n%s\nthe log:\n%s", got, s.Log())
	}
}

func TestARefusedEventIsReportedAndItsNeighboursArePosted(t *testing.T) {
	s := newSite(t)
	h := newHook(s)
	s.postTo(h, "file: events.jsonl", withErrors)
	s.send("a", "bad", "b", "c", "d")
	s.start().Exit(0)
	s.expectPosted(h, "a", "b", "c", "d")
	const want = `{"source":"hook","position":"output hook","step":"write","error":"the server answered 422 Unprocessable Entity","raw":"{\"user\":\"bad\"}"}` + "\n"
	if got := s.read("errors.jsonl"); got != want {
		t.Errorf("on_error has %s", got)
	}
	if summary := s.summary(); summary.Errors != 1 || summary.Outputs[0].Events != 4 || summary.Outputs[1].Events != 1 {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestARefusalStopsARunThatHasNoErrorOutputAndLosesNothing(t *testing.T) {
	s := newSite(t)
	h := newHook(s)
	s.postTo(h, "file: events.jsonl", "")
	s.send("a", "bad", "b")
	s.start("--state", "state").Exit(1, "output hook", `{"user":"bad"}`, "set on_error")

	s.write("pipeline.yaml", "inputs: {events: {file: events.jsonl}}\n")
	s.start("--state", "state").Exit(1, "yet to deliver to output hook")

	s.postTo(h, "file: events.jsonl", withErrors)
	s.start("--state", "state").Exit(0)
	s.expectPosted(h, "a", "b")
}

func TestARefusalLosesNoOtherPipedEvent(t *testing.T) {
	s := newSite(t)
	h := newHook(s)
	s.postTo(h, `file: "-"`, "")
	stdin := s.pipe()
	_, err := io.WriteString(stdin, events("a", "bad", "b"))
	s.check(err)
	s.check(stdin.Close())
	s.Exit(1, `{"user":"bad"}`)
	s.expectPosted(h, "a", "b")
}

func TestAFiniteRunThatFailsPostsNothing(t *testing.T) {
	s := newSite(t)
	h := newHook(s)
	s.postTo(h, "file: events.jsonl", "")
	s.write("events.jsonl", events("a")+"{\n")
	s.start().Exit(1, "nothing was committed to output hook")
	s.expectPosted(h)
}

func TestADestinationThatIsDownPausesTheInputAndLosesNothing(t *testing.T) {
	s := newSite(t)
	h := newHook(s)
	h.down.Store(true)
	s.postTo(h, followed, "")
	s.send("a", "b")
	s.start().AwaitLog("waiting for output hook")
	s.send("c")
	s.Kill()
	s.start().AwaitLog("waiting for output hook")
	h.down.Store(false)
	s.Await("the events", func() bool { return len(h.events()) >= 3 })
	s.Signal(syscall.SIGTERM)
	s.Exit(0)
	s.expectPosted(h, "a", "b", "c")
}

func TestAnotherPipelineReplacesNoFilesOfASeries(t *testing.T) {
	s := newSite(t)
	s.send("a")
	s.write("pipeline.yaml", "name: first\ninputs: {events: {file: events.jsonl}}\noutputs: {out: {file: \"{user}/part.jsonl\"}}\n")
	s.start().Exit(0)
	s.start().Exit(0)
	s.edit("outputs:", "steps: [filter: user == \"b\"]\noutputs:")
	s.start().Exit(0, "files stay")
	s.edit("name: first", "name: second")
	s.edit(`"b"`, `"a"`)
	s.start().Exit(1, "from an earlier run on the same input")
}

func TestCopiesOfAStateThatWriteOtherTablesLoseNoRow(t *testing.T) {
	s := newSite(t)
	s.write("pipeline.yaml", "inputs: {events: {file: events.jsonl}}\noutputs:\n  db: {sql: {url: \"sqlite:db\", table: first}}\n")
	s.send("a")
	s.start("--state", "state").Exit(0)
	s.check(os.CopyFS(s.path("copy"), os.DirFS(s.path("state"))))
	s.append("events.jsonl", `{"user":"b","extra":1}`+"\n")
	s.start("--state", "state").Exit(1, "extra")
	s.edit("first", "second")
	s.start("--state", "copy").Exit(0)
	s.edit("second}", "first}, columns: [user]")
	s.start("--state", "state").Exit(0)
	s.write("pipeline.yaml", "inputs: {rows: {sql: {url: \"sqlite:db\", table: first}}}\noutputs: {out: {file: out.jsonl}}\n")
	s.start().Exit(0)
	s.expectOut(events("a", "b"))
}
