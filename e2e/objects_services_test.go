//go:build services

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/garnish/internal/testkit/awstest"
	"example.com/garnish/internal/testkit/product"
)

// objectSite has a folder in S3, which its pipelines call DATA.
type objectSite struct {
	*site
	folder string
}

func newObjectSite(t *testing.T) *objectSite {
	return &objectSite{site: newSite(t), folder: awstest.Folder(t)}
}

func (s *objectSite) put(name, content string) { awstest.Put(s.t, s.folder+"/"+name, content) }

func (s *objectSite) putBoth(name, content string) {
	s.put(name, content)
	s.check(os.MkdirAll(filepath.Dir(s.path("data/"+name)), 0o700))
	s.write("data/"+name, content)
}

func (s *objectSite) use(pipeline string) {
	s.write("pipeline.yaml", strings.ReplaceAll(pipeline, "DATA", s.folder))
}

func (s *objectSite) garnish(args ...string) *site { return s.launch(product.Command(s.dir, args...)) }

// equalsDisk runs a pipeline on both the objects and the files of putBoth.
func (s *objectSite) equalsDisk(pipeline string) {
	s.t.Helper()
	s.write("pipeline.yaml", strings.ReplaceAll(pipeline+"\n"+toOut, "DATA", "data"))
	s.start().Exit(0)
	want := s.read("out.jsonl")
	s.use(pipeline + "\n" + toOut)
	s.start().Exit(0)
	if got := s.read("out.jsonl"); got != want || got == "" {
		s.t.Errorf("%s gives\n%.500s\nand on disk\n%.500s", pipeline, got, want)
	}
}

func (s *objectSite) holds(want string) {
	s.t.Helper()
	if got := s.read("out.jsonl"); got != want {
		s.t.Fatalf("got %d bytes:\n%.500s\nwant %d:\n%.500s\nthe log:\n%s", len(got), got, len(want), want, s.Log())
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // a buffer takes all
	w.Close()
	return packed.String()
}

func counting(from, count int) string {
	return lines(count, func(i int) string { return fmt.Sprintf("{\"n\":%d}\n", from+i) })
}

func TestObjectsReadAsFilesDo(t *testing.T) {
	s := newObjectSite(t)
	for _, name := range []string{"types.parquet", "customers.xlsx"} {
		content, err := os.ReadFile("../internal/format/testdata/" + name)
		s.check(err)
		s.putBoth(name, string(content))
		s.equalsDisk("inputs: {in: {file: DATA/" + name + "}}")
	}
	for name, content := range map[string]string{
		"a b+c%20é.jsonl": `{"n":1}`, "what?.csv": "n\n2\n", "z.csv.gz": gzipped("n\n3\n"), "list.json": `[{"n":4}]`, "list.yaml": "- n: 5\n",
		"app.log": "six\n", "empty.jsonl": "", ".hidden": "no", "_SUCCESS": "no", "deeper/skipped.jsonl": "no",
	} {
		s.putBoth("in/"+name, content)
	}
	s.put("in/marker/", "")
	s.put("in/hadoop_$folder$", "")
	s.equalsDisk(`inputs: {in: {file: "DATA/in/*"}}`)

	s.putBoth("[x]/day=1/a.csv", "id,ts\n1,2024-01-01T00:02:00Z\n")
	s.putBoth("[x]/day=1/b.csv", "id,ts\nx,2024-01-01T00:03:00Z\n1,2024-01-01T00:01:00Z\n")
	s.putBoth("days/day=1/a.csv", "id,ts\n1,2024-01-01T00:00:00Z\n")
	s.putBoth("days/day=2/a.csv", "id,ts\nx,2024-01-01T00:00:30Z\n")
	s.equalsDisk(`inputs: {in: {file: "DATA/[x]/day=1/*.csv", time: ts}}
tables: {days: {file: "DATA/days/*/a.csv", key: id}}
steps:
  - join: {table: days, key: id, into: day}
  - features: {key: id, history: {file: "DATA/days/day=?/*"}, compute: {n: {fn: count, over: 1h}}}`)
	s.garnish("check", "--connect", "pipeline.yaml").Exit(0)
	s.garnish("explain", "pipeline.yaml", "--event", `{"id":"x","ts":"2024-01-01T00:00:00Z"}`).Exit(0)
	s.garnish("diff", "pipeline.yaml", "--table", "days="+s.folder+"/days/day=1/a.csv").Exit(0)
	s.garnish("init", s.folder+"/[x]/day=1/*.csv", s.folder+"/days/*/a.csv", "-o", "drafts/draft.yaml").Exit(0)
	s.garnish("run", "drafts/draft.yaml").Exit(0)
}

func TestObjectsBeyondOnePageOfAListing(t *testing.T) {
	const count = 1010
	s := newObjectSite(t)
	for i := range count {
		s.put(fmt.Sprintf("%04d.jsonl", i), counting(i, 1))
	}
	s.use("inputs: {in: {file: DATA/*.jsonl}}\n" + toOut)
	s.start().Exit(0)
	s.holds(counting(0, count))
}

func TestWrongObjectsAreNamed(t *testing.T) {
	s := newObjectSite(t)
	s.put("bad.jsonl", "{}\nno\n")
	for input, want := range map[string]string{
		"DATA/none.csv":           "none.csv: no such object",
		"DATA/*.csv":              "no file matches",
		"DATA/[a":                 "not a valid glob",
		"DATA/bad.jsonl":          "bad.jsonl:2: ",
		"s3://no-such-bucket/a":   "there is no bucket",
		"s3://no-such-bucket/a/*": "there is no bucket",
	} {
		s.use(fmt.Sprintf("inputs: {in: {file: %q}}", input))
		s.start().Exit(1, want)
	}
	s.use(`inputs: {in: {file: DATA/*, s3: {endpoint: "http://127.0.0.1:1"}}}`)
	s.garnish("check", "pipeline.yaml").Exit(0)
	s.garnish("check", "--connect", "pipeline.yaml").Exit(1, "connection refused")
}

func TestLaterRunsReadOnlyNewObjects(t *testing.T) {
	s := newObjectSite(t)
	s.use("inputs: {in: {file: DATA/*.csv}}\n" + toOut)
	run := func() { s.start("--state", "state").Exit(0) }
	s.put("day-8.csv", "code\nA1\n")
	s.put("day-9.csv", "code\nB2\n")
	run()
	awstest.Delete(t, s.folder+"/day-9.csv")
	s.put("day-10.csv", "code\n3\n") // it sorts first, and its column stays text
	run()
	run()
	s.put("day-10.csv", "code\n3\n4\n")
	run()
	s.holds(`{"code":"A1"}` + "\n" + `{"code":"B2"}` + "\n" + `{"code":"3"}` + "\n" + `{"code":"4"}` + "\n")

	saved := s.folder + "/saved/monday"
	s.garnish("savepoint", "pipeline.yaml", "--state", "state", saved).Exit(0)
	s.garnish("savepoint", "--state", "state", "-o", saved).Exit(2, "exists")
	s.garnish("savepoint", "--state", "state", "--force", saved).Exit(0)
	s.garnish("savepoint", "--state", "state", "--force", s.folder+"/day-8.csv").Exit(2, "is not a savepoint")
	s.garnish("state", "export", "--state", "state", saved+".jsonl").Exit(0)
	s.garnish("state", "import", "pipeline.yaml", "--state", "imported", saved+".jsonl").Exit(0)
	s.put("day-11.csv", "code\n5\n")
	s.edit("out.jsonl", "rest.jsonl")
	s.start("--state", "other", "--from", saved+"x").Exit(2, "no such file")
	s.start("--state", "restored", "--from", saved).Exit(0)
	if got := s.read("rest.jsonl"); got != `{"code":"5"}`+"\n" {
		t.Errorf("after the savepoint came\n%s", got)
	}
	s.put("day-8.csv", "code\nC3\n")
	s.start("--state", "restored").Exit(1, "day-8.csv: this file has changed")
}

func TestFollowedObjectsSurviveKills(t *testing.T) {
	const kills, each = 50, 3000
	s := newObjectSite(t)
	s.use("commit_interval: 1ms\ninputs: {in: {file: DATA/*, follow: true}}\n" + toOut)
	random := rand.New(rand.NewPCG(*seed, 3))
	for round := range kills {
		if text := counting(round*each, each); round%2 == 0 {
			s.put(fmt.Sprintf("%02d.jsonl", round), text)
		} else {
			s.put(fmt.Sprintf("%02d.jsonl.gz", round), gzipped(text))
		}
		before := s.size("out.jsonl")
		s.start("--state", "state").Await("output", func() bool { return s.size("out.jsonl") > before })
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond) // it only varies the moment
		s.Kill()
	}
	s.start("--state", "state")
	for extra, name := range []string{"50.jsonl", "0.jsonl"} {
		s.put(name, counting(kills*each+extra, 1))
		want := counting(0, kills*each+extra+1)
		s.Await(name, func() bool { return s.size("out.jsonl") >= int64(len(want)) })
		s.holds(want)
	}
	s.Stop()
}

// throughProxy sends the site's requests through a server that calls a hook before each.
// That returns after how many bytes to break off the reply, or 0.
func (s *objectSite) throughProxy(pipeline string, hook func(*http.Request) int64) {
	server, err := url.Parse(awstest.S3(s.t))
	s.check(err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Director: func(r *http.Request) { r.URL.Scheme, r.URL.Host = server.Scheme, server.Host },
		ModifyResponse: func(reply *http.Response) error {
			if limit := hook(reply.Request); limit > 0 {
				reply.Body = struct {
					io.Reader
					io.Closer
				}{io.LimitReader(reply.Body, limit), reply.Body}
			}
			return nil
		},
	})
	s.t.Cleanup(proxy.Close)
	s.use(fmt.Sprintf("s3: {endpoint: %q}\n%s\n%s", proxy.URL, pipeline, toOut))
}

func isDownload(r *http.Request) bool { return r.Header.Get("If-Match") != "" }

func TestBrokenDownloadsGoOn(t *testing.T) {
	s := newObjectSite(t)
	s.put("a.jsonl.gz", gzipped(counting(0, 50_000)))
	s.throughProxy("inputs: {in: {file: DATA/*}}", func(*http.Request) int64 { return 10_007 })
	s.start().Exit(0)
	s.holds(counting(0, 50_000))
}

func TestAnObjectReplacedInMidReadIsAnError(t *testing.T) {
	s := newObjectSite(t)
	s.put("a.jsonl", counting(0, 1000))
	s.throughProxy("inputs: {in: {file: DATA/a.jsonl}}", func(r *http.Request) int64 {
		if isDownload(r) {
			s.put("a.jsonl", counting(1, 1000))
		}
		return 1000
	})
	s.start().Exit(1, "a.jsonl: the object was replaced")
}

func TestObjectsWaitOutAnOutage(t *testing.T) {
	s := newObjectSite(t)
	proxy := newProxy(s.site, strings.TrimPrefix(awstest.S3(t), "http://"))
	s.use(fmt.Sprintf("inputs: {in: {file: DATA/*, follow: true, s3: {endpoint: 'http://%s'}}}\n%s", proxy.listener.Addr(), toOut))
	s.put("1", counting(0, 1))
	s.start("--state", "state").Await("the first", func() bool { return s.size("out.jsonl") > 0 })
	restore := proxy.cutOff()
	s.put("2", counting(1, 1))
	s.AwaitLog("waiting for input in")
	restore()
	s.Await("the second", func() bool { return s.read("out.jsonl") == counting(0, 2) })
	defer proxy.cutOff()()
	s.Stop()
}

func TestATableInS3ReloadsOnlyWhenItChanges(t *testing.T) {
	s := newObjectSite(t)
	s.put("users/1.jsonl", row("a", "Ann"))
	var listings, downloads atomic.Int64
	s.throughProxy(`inputs: {events: {`+followed+`}}
tables: {users: {file: DATA/users/*, key: id, refresh: 50ms}}
steps: [join: {table: users, key: user, into: ., fields: [name]}]`, func(r *http.Request) int64 {
		if isDownload(r) {
			downloads.Add(1)
		} else {
			listings.Add(1)
		}
		return 0
	})
	s.start("--state", "state").answers("a", "Ann")
	s.Await("more listings", func() bool { return listings.Load() > 5 })
	if downloads.Load() != 1 {
		t.Errorf("the table was downloaded %d times", downloads.Load())
	}
	s.put("users/1.jsonl", row("a", "Amy"))
	s.put("users/2.jsonl", row("b", "Bob"))
	s.comesToAnswer("b", "Bob")
	s.answers("a", "Amy")
	s.Stop()
}

func TestMaxMindInS3IsReloaded(t *testing.T) {
	s := newObjectSite(t)
	s.pipeline(followed, "refresh: 50ms, file: "+s.folder+"/users.mmdb", "")
	s.put("users.mmdb", maxMind("old"))
	s.start().answers("192.0.2.1", "old")
	s.put("users.mmdb", maxMind("new"))
	s.comesToAnswer("192.0.2.1", "new")
}
