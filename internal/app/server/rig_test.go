package server_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/server"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

const shop = `name: shop
inputs:
  orders: {file: orders.jsonl, follow: true, time: ts}
tables:
  users: {file: users.jsonl, key: id}
  rates: {file: rates.jsonl, key: [from, to], time: ts}
  rules: {file: rules.jsonl, key: id}
steps:
  - {name: once, dedupe: {key: order}}
  - {name: buyer, join: {table: users, key: buyer, into: user, wait: 1h}}
  - {name: seller, join: {table: users, key: seller, into: vendor}}
  - rules: {table: rules}
outputs:
  out: {file: out.jsonl}
`

// rig is a pipeline that runs in this process, and its server.
type rig struct {
	t     *testing.T
	dir   string
	token string
	url   string
	stop  func()
	// close ends the server too, and returns the run's error, which otherwise fails the test.
	close func() error
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return anotherRig(t)
}

func anotherRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	r.write("orders.jsonl", "")
	r.write("users.jsonl", `{"id":"ann","name":"Ann"}`+"\n"+`{"id":42,"name":"Max"}`)
	r.write("rates.jsonl", `{"from":"a","to":"b","ts":"2024-01-01","rate":1}`+"\n"+`{"from":"a","to":"b","ts":"2024-02-01","rate":2}`)
	r.write("rules.jsonl", `{"id":"all","when":"coupon == nil","set":{"checked":"true"}}`)
	return r
}

func (r *rig) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	r.must(os.WriteFile(path+".new", []byte(text), 0o600))
	r.must(os.Rename(path+".new", path))
}

// order appends events, each given as its buyer, whose number is new.
func (r *rig) order(seller string, buyers ...string) {
	var lines strings.Builder
	for _, buyer := range buyers {
		r.must(json.NewEncoder(&lines).Encode(map[string]string{"order": "for " + buyer, "buyer": buyer, "seller": seller, "ts": "2024-03-01"}))
	}
	r.appendTo("orders.jsonl", lines.String())
}

func (r *rig) appendTo(name, text string) {
	file, err := os.OpenFile(filepath.Join(r.dir, name), os.O_APPEND|os.O_WRONLY, 0)
	r.must(err)
	defer file.Close()
	_, err = file.WriteString(text)
	r.must(err)
}

// send appends so many of one event to the orders.
func (r *rig) send(times int, event string) {
	r.appendTo("orders.jsonl", strings.Repeat(event+"\n", times))
}

// launch does not wait for the tables. A second launch serves where the first did.
func (r *rig) launch(pipeline string) *rig {
	p, err := config.Parse([]byte(pipeline), filepath.Join(r.dir, "pipeline.yaml"))
	r.must(err)
	e, err := launch.New(p, launch.Options{Options: plan.Options{Log: slog.New(slog.DiscardHandler)}, Stdout: io.Discard, MemoryLimit: 128 << 20})
	r.must(err)
	endpoint, err := server.NewEndpoint(cmp.Or(strings.Trim(strings.TrimPrefix(r.url, "http:"), "/"), ":0"), r.token)
	r.must(err)
	server, err := server.Serve(endpoint, e.Monitor())
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var run sync.WaitGroup
	var failure error
	run.Go(func() { _, failure = e.Run(ctx) })
	stop := func() { cancel(); run.Wait() }
	end := func() (err error) {
		stop()
		server.Close()
		err, failure = failure, nil
		return err
	}
	r.url, r.stop, r.close = server.URL, stop, end
	r.t.Cleanup(func() {
		if err := end(); err != nil {
			r.t.Error(err)
		}
	})
	return r
}

func (r *rig) start(pipeline string) *rig {
	r.launch(pipeline).await("a task", func(s report.Status) bool { return len(s.Tasks) > 0 })
	return r
}

type response struct {
	status int
	header http.Header
	body   string
}

// call makes a request such as "GET metrics". Headers are names and values in turn.
func (r *rig) call(line, body string, headers ...string) response {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	request.Close = true // the server may be another by the next call
	reply, err := http.DefaultClient.Do(request)
	r.must(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	r.must(err)
	return response{reply.StatusCode, reply.Header, string(text)}
}

func (r *rig) expect(line, body string, status int, text string) {
	r.t.Helper()
	if got := r.call(line, body); got.status != status || !strings.Contains(got.body, text) {
		r.t.Errorf("%s gave %d %s, want %d with %s", line, got.status, got.body, status, text)
	}
}

func (r *rig) comesToHave(line string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		testkit.Eventually(r.t, line+" to have "+text, func() bool { return strings.Contains(r.call(line, "").body, text) })
	}
}

func get[T any](r *rig, path string) (reply T) {
	r.t.Helper()
	got := r.call("GET "+path, "", "Authorization", "Bearer "+r.token)
	if err := json.Unmarshal([]byte(got.body), &reply); err != nil || got.status != http.StatusOK {
		r.t.Fatalf("%s gave %d %s (%v)", path, got.status, got.body, err)
	}
	return reply
}

func (r *rig) await(what string, holds func(report.Status) bool) {
	r.t.Helper()
	testkit.Eventually(r.t, what, func() bool { return holds(get[report.Status](r, "api/status")) })
}

func (r *rig) awaitParked(want int64) {
	r.t.Helper()
	r.await("events to be parked", func(s report.Status) bool {
		left := want
		for _, task := range s.Tasks {
			for _, waiting := range task.Waiting {
				left -= waiting.Events
			}
		}
		return left == 0
	})
}

// parkedKeys reads all pages.
func (r *rig) parkedKeys(query string) (keys []string, pages int) {
	for after := ""; ; {
		page := get[struct {
			Events []report.Parked
			Next   string
		}](r, "api/parked?"+query+"&after="+after)
		for _, parked := range page.Events {
			keys = append(keys, parked.Keys...)
		}
		if pages, after = pages+1, page.Next; after == "" {
			return keys, pages
		}
	}
}
