package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const token = "t0ken-of-the-tests"

// directory is a server of users, whole at /users and one by one below that.
type directory struct {
	url      string
	mu       sync.Mutex
	names    map[string]string
	down     bool
	refusals int            // while it was down
	requests map[string]int // those that were answered with content or 404, by path
}

func newDirectory(t *testing.T) *directory {
	d := &directory{names: map[string]string{"a": "Ann"}, requests: map[string]int{}}
	server := httptest.NewServer(d)
	t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *directory) with(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// awaitMore waits until a count, which is read under the lock, has grown by so much.
func (d *directory) awaitMore(s *site, more int, count func() int) {
	s.t.Helper()
	read := func() (n int) {
		d.with(func() { n = count() })
		return n
	}
	want := read() + more
	s.Await("more requests", func() bool { return read() >= want })
}

func (d *directory) table(path, settings string) string {
	return fmt.Sprintf(`http: {url: "%s%s?token=%s", headers: {Authorization: "Bearer %[3]s"}}, format: jsonl, key: id, %s`, d.url, path, token, settings)
}

func (d *directory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	id, single := strings.CutPrefix(r.URL.Path, "/users/")
	switch {
	case d.down:
		d.refusals++
		http.Error(w, "try "+r.URL.String()+" later", http.StatusServiceUnavailable)
	case !strings.HasPrefix(r.URL.Path, "/users"):
		http.Error(w, r.Header.Get("Authorization")+" may not", http.StatusUnauthorized)
	case single && d.names[id] == "":
		d.requests[r.URL.Path]++
		http.NotFound(w, r)
	default:
		d.requests[r.URL.Path]++
		for key, name := range d.names {
			if !single || key == id {
				fmt.Fprint(w, row(key, name))
			}
		}
	}
}

func TestURLIsAwaitedAndRefreshed(t *testing.T) {
	s, d := newSite(t), newDirectory(t)
	s.pipeline(followed, d.table("/users", "refresh: 100ms"), "")
	d.with(func() { d.down = true })
	s.send("a")
	s.start().AwaitLog("waiting for table users")
	s.Stop()
	s.start().AwaitLog("waiting for table users")
	d.with(func() { d.down = false })
	s.expect("Ann")
	d.with(func() { d.down = true })
	s.AwaitLog("keeps its last good rows")
	s.answers("a", "Ann")
	d.with(func() { d.down, d.names = false, map[string]string{"b": "Bob"} })
	s.comesToAnswer("a", "deleted")
	s.Stop()
	s.keepsSecret(token)
}

func TestRefusedTokenFailsAtOnce(t *testing.T) {
	s, d := newSite(t), newDirectory(t)
	s.send("a")
	for _, table := range []string{d.table("/private", ""), d.table("/private/{key}", "on_demand: true")} {
		s.pipeline(followed, table, "")
		s.start().Exit(1, "401")
		s.keepsSecret(token)
	}
}

func TestF21OnDemandOutageIsNoMiss(t *testing.T) {
	s, d := newSite(t), newDirectory(t)
	s.pipeline(followed, d.table("/users/{key}", "on_demand: {ttl: 1h, miss_ttl: 1h}"), "")
	d.with(func() { d.down = true })
	s.send("a", "b", "a", "b")
	s.start().AwaitLog("waiting for table users")
	s.Stop()
	s.start().AwaitLog("waiting for table users")
	d.awaitMore(s, 3, func() int { return d.refusals }) // with two keys, one has been retried
	s.expect()
	d.with(func() { d.down = false })
	s.expect("Ann", "unknown_key", "Ann", "unknown_key")
	s.answers("a", "Ann")
	d.with(func() {
		if d.requests["/users/a"] != 1 || d.requests["/users/b"] != 1 {
			t.Errorf("the requests were %v", d.requests)
		}
	})
	s.keepsSecret(token)
}

func TestOnDemandAsksForAsManyKeysAtOnceAsConcurrencySays(t *testing.T) {
	const concurrency = 11 // more than the default
	var asking atomic.Int64
	all := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asking.Add(1) == concurrency {
			close(all)
		}
		select {
		case <-all:
			fmt.Fprint(w, row(r.URL.Path[1:], "Ann"))
		case <-r.Context().Done():
			asking.Add(-1)
		}
	}))
	t.Cleanup(server.Close)
	s := newSite(t)
	s.pipeline(followed, fmt.Sprintf(`http: {url: "%s/{key}"}, format: jsonl, key: id, on_demand: {concurrency: %d}`, server.URL, concurrency), "")
	s.send(strings.Split("abcdefghijk", "")...)
	s.start().expect(slices.Repeat([]string{"Ann"}, concurrency)...)
}

func TestOnDemandWithWait(t *testing.T) {
	s, d := newSite(t), newDirectory(t)
	s.pipeline(followed, d.table("/users/{key}", "on_demand: {miss_ttl: 100ms}"), "wait: 1h")
	s.send("b", "a")
	s.start().expect("Ann")
	d.with(func() { d.down = true })
	s.AwaitLog("waiting for table users")
	s.Stop()
	d.with(func() { d.down = false })
	s.start()
	d.awaitMore(s, 2, func() int { return d.requests["/users/b"] }) // it has missed, and still waits
	s.expect("Ann")
	d.with(func() { d.names["b"] = "Bob" })
	s.expect("Ann", "Bob")
}
