package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/garnish/internal/app/chronicle"
	"example.com/garnish/internal/base/report"
)

// userService is the source of an on-demand table that has a row for every key.
type userService struct {
	url           string
	status, delay atomic.Int64
}

func newUserService(t *testing.T) *userService {
	s := new(userService)
	s.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(time.Duration(s.delay.Load()))
		w.WriteHeader(int(s.status.Load()))
		fmt.Fprintln(w, `{"name":"Ann"}`)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// pipeline has the join, and then more steps.
func (s *userService) pipeline(steps string) string {
	return fmt.Sprintf(`
inputs: {orders: {file: orders.jsonl, follow: true}}
tables: {users: {http: {url: "%s/{key}"}, key: id, on_demand: {ttl: 1h}}}
steps:
  - {name: buyer, join: {table: users, key: buyer, into: user}}
%soutputs:
  out: {file: out.jsonl}
`, s.url, steps)
}

func (r *rig) awaitVerdict(verdict report.Verdict) {
	r.t.Helper()
	r.await("the verdict "+string(verdict), func(s report.Status) bool { return s.Health.Verdict == verdict })
	r.comesToHave("GET metrics", fmt.Sprintf("garnish_health{verdict=%q} 1", verdict))
}

func TestHealthFollowsAnOnDemandTable(t *testing.T) {
	r := newRig(t)
	users := newUserService(t)
	users.status.Store(http.StatusInternalServerError)
	r.start(users.pipeline("")).awaitVerdict(report.Healthy)
	r.order("ann", "ann")
	r.awaitVerdict(report.Failing)
	r.comesToHave("GET metrics", `garnish_table_failing{table="users"} 1`, `garnish_health_reason_seconds{kind="outage",subject="table users",verdict="failing"}`)
	r.comesToHave("GET api/history", `"kind":"outage","subject":"table users"`)
	users.status.Store(http.StatusOK)
	r.awaitVerdict(report.Healthy)
	r.comesToHave("GET api/history", `"kind":"recovered"`)
	r.stop()
	r.awaitVerdict(report.Ended)
	r.expect("GET api/end", "", 200, "it was stopped")
}

func TestHealthFollowsTheBrokers(t *testing.T) {
	r := newRig(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	r.must(err)
	r.start(fmt.Sprintf("kafka: {brokers: %q}\ninputs: {orders: {topic: orders}}\noutputs: {out: {file: out.jsonl}}", broker.ListenAddrs()[0]))
	r.awaitVerdict(report.Healthy)
	broker.Close()
	r.awaitVerdict(report.Failing)
}

func TestFlowsAddUp(t *testing.T) {
	r := newRig(t).start(`
inputs: {orders: {file: orders.jsonl, follow: true}}
tables: {users: {file: users.jsonl, key: id}}
steps:
  - filter: n > 0
  - dedupe: {key: n}
  - explode: buyers
  - {name: buyer, join: {table: users, key: buyers, wait: 1h}}
  - copy: copies
outputs:
  copies: {file: copies.jsonl, steps: [{name: odd, filter: n % 2 == 1}]}
  out: {file: out.jsonl}
`)
	for n := range 5 {
		r.send(3, fmt.Sprintf(`{"n":%d,"buyers":["ann","bob"]}`, n))
	}
	r.awaitParked(4)
	r.expect("GET api/waiting", "", 200, `"step":"buyer","events":4,"counted":4,"keys":[{"key":"bob","events":4,`)
	r.expect("GET api/steps/buyer/waiting?key=bob", "", 200, `"event":{"n":1,"buyers":"bob"}`)
	r.expect("GET api/steps/buyer/waiting?key=ann", "", 404, "no event waits")
	r.expect("GET api/steps/buyer/lookup?key=ANN", "", 200, `"near":[{"kind":"normalize","key":"ann"`)
	r.expect("GET api/steps/buyer/lookup?key=a&way=-1", "", 400, "no such key")
	r.expect("GET api/steps/odd/lookup?key=a", "", 400, "no such key")
	r.expect("GET api/history?range=2d", "", 400, "at most 24h")
	r.write("users.jsonl", `{"id":"bob"}`+"\n"+`{"id":"ann"}`)
	r.awaitFlows("filter 15 12 0, dedupe 12 4 0, explode 4 8 0, buyer 8 8 4, copy 8 8 0, odd 8 4 0, ")
}

// awaitFlows takes each step's name, and its events in, out and released.
func (r *rig) awaitFlows(want string) {
	r.t.Helper()
	r.await("the flows "+want, func(s report.Status) bool {
		var got strings.Builder
		for _, step := range s.Outline.Steps {
			fmt.Fprintf(&got, "%s %d %d %d, ", step.Name, step.Flow.In, step.Flow.Out, step.Flow.Released)
		}
		return got.String() == want
	})
}

func TestFlowsAddUpWithoutBranches(t *testing.T) {
	r := newRig(t).start(`
inputs: {orders: {file: orders.jsonl, follow: true}}
steps: [{filter: n > 0}, {when: n == 2, explode: parts}, {name: small, filter: n < 3}]
outputs: {out: {file: out.jsonl}}
`)
	for n := range 4 {
		r.send(100, fmt.Sprintf(`{"n":%d,"parts":[1,2]}`, n))
	}
	r.awaitFlows("filter 400 300 0, explode 300 400 0, small 400 300 0, ")
}

func TestCorrectedEventsShowWhatTheyWaitFor(t *testing.T) {
	r := newRig(t).start(`
inputs: {orders: {file: orders.jsonl, follow: true, time: ts, correct: {id: order, for: 1d}}}
tables: {users: {file: users.jsonl, key: id}}
steps: [{name: buyer, join: {table: users, key: buyer, wait: 1h}}]
outputs: {out: {file: out.jsonl}}
`)
	r.order("ann", "ann", "bob")
	r.awaitParked(1)
	r.expect("GET api/waiting", "", 200, `"keys":[{"key":"bob","events":1,`)
	r.expect("GET api/steps/correct/waiting?key=bob", "", 200, `"reason":"unknown_key"`)
	r.write("users.jsonl", `{"id":"ann","name":"Anne"}`)
	r.comesToHave("GET api/history", `"count.revised correct":1`)
}

func TestHistoryOutlastsARunUnlessItIsNewer(t *testing.T) {
	r := newRig(t).start(shop)
	r.order("nobody", "ann")
	r.comesToHave("GET metrics", "garnish_events_total 1\n")
	r.must(r.close())
	history := get[chronicle.Range](r.start(shop), "api/history?range=24h")
	if history.Total.Sums["misses seller"] != 1 || len(history.Timeline) != 3 || history.Timeline[1].Kind != chronicle.Stop {
		t.Errorf("the history is %+v", history)
	}
	r.must(r.close())

	const newer = `{"version":2}`
	path := filepath.Join(".garnish", "shop", "chronicle.json")
	r.write(path, newer)
	r.must(r.start(shop).close())
	if text, err := os.ReadFile(filepath.Join(r.dir, path)); string(text) != newer {
		t.Errorf("the file has %s (%v)", text, err)
	}
}

func TestHealthFollowsACallThatDoesNotRetry(t *testing.T) {
	r := newRig(t)
	model := newUserService(t)
	model.status.Store(http.StatusServiceUnavailable)
	r.start(fmt.Sprintf(`
inputs: {orders: {file: orders.jsonl, follow: true}}
steps: [{call: {url: %q, into: score, on_fail: keep}}]
outputs: {out: {file: out.jsonl}}
`, model.url))
	r.send(5, "{}")
	r.comesToHave("GET api/history", `"kind":"unanswered"`)
	r.awaitVerdict(report.Degraded)
}
