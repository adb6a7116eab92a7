package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit"
)

// heldTable serves one row once it is released, and returns the table's settings.
func heldTable(t *testing.T) (table string, release func()) {
	released := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-released
		fmt.Fprintln(w, `[{"id":"ann"}]`)
	}))
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(func() { release(); server.Close() })
	return fmt.Sprintf("http: {url: %q}, format: json", server.URL), release
}

func TestServesWhileTablesLoad(t *testing.T) {
	r := newRig(t)
	table, release := heldTable(t)
	r.launch(strings.Replace(shop, "file: users.jsonl", table, 1))
	r.comesToHave("GET metrics", `garnish_table_loaded{table="rates"} 1`, `garnish_table_loaded{table="users"} 0`)
	r.expect("GET healthz", "", 200, "ok")
	for _, line := range []string{"GET readyz", "GET api/tables/rules/row?key=all", "GET api/parked", "POST api/explain", "POST api/tables/rules/reload"} {
		r.expect(line, "{}", 503, "")
	}
	release()
	r.comesToHave("GET readyz", "ok")
	r.stop()
	r.expect("GET readyz", "", 503, "not ready")
	r.expect("GET api/tables/rules/row?key=all", "", 503, "")
	r.expect("GET api/status", "", 200, `"ready":false`)
}

func TestReadinessWaitsForHistory(t *testing.T) {
	r := newRig(t)
	history, release := heldTable(t)
	r.launch(strings.Replace(shop, "dedupe: {key: order}", "features: {key: buyer, compute: {n: {fn: count}}, history: {"+history+", set: {ts: 1}}}", 1))
	r.comesToHave("GET api/status", `"ready":true`) // the tables
	r.expect("GET readyz", "", 503, "not ready")
	release()
	r.comesToHave("GET readyz", "ok")
}

func TestAnswers(t *testing.T) {
	r := newRig(t).start(shop)
	r.order("ann", "ann")
	r.comesToHave("GET api/steps/once/state?key=for+ann", `{"state":{`)
	for _, c := range []struct {
		line, body string
		status     int
		text       string
	}{
		{"GET api/tables/users/row?key=42", "", 200, `{"row":{"id":42,"name":"Max"}}`},
		{"GET api/tables/users/row?key=042", "", 200, `{"row":null,"miss":"unknown_key"}`},
		{"GET api/tables/rates/row?key=a&key=b", "", 200, `"rate":2},"since":"2024-02-01T00:00:00Z"`},
		{"GET api/tables/rates/row?key=a&key=b&at=2024-01-15T00:00:00Z", "", 200, `"rate":1}`},
		{"GET api/tables/rates/row?key=a&key=b&at=2023-01-15T00:00:00Z", "", 200, "not_yet_valid"},
		{"GET api/tables/rates/row?key=a&key=b&at=noon", "", 400, "at must be a time"},
		{"GET api/tables/rates/row?key=a", "", 400, "give key once for each"},
		{"GET api/tables/user/row?key=a", "", 404, `did you mean \"users\"`},
		{"GET api/steps/once/state?key=other", "", 200, `{"state":null}`},
		{"GET api/steps/once/state", "", 400, "give key once for each"},
		{"GET api/steps/seller/state?key=a", "", 400, "keeps no state"},
		{"GET api/parked", "", 200, `{"events":[]}`},
		{"GET api/parked?limit=1001", "", 400, "limit must be"},
		{"GET api/parked?after=!", "", 400, "after must be"},
		{"GET api/parked?step=buyr", "", 404, "buyer"},
		{"GET api/tables/users/reload", "", 405, `{"error":"ask for this with POST"}`},
		{"GET api/tables", "", 404, `{"error":"under /api/ are status`},
		{"POST api/explain", `{"ts":"2024-03-01","buyer":"ann","seller":"ANN"}`, 200, `"near":[{"kind":"normalize","key":"ann"`},
		{"POST api/explain", `{"ts":"2024-03-01","buyer":"ann"}`, 200, `"rules":["all"]`},
		{"POST api/explain", `[1]`, 400, "not a JSON object"},
		{"POST api/explain?input=none", `{}`, 400, "none"},
		{"POST api/explain", strings.Repeat(" ", 1<<20+1), 413, "too large"},
	} {
		r.expect(c.line, c.body, c.status, c.text)
	}
	r.comesToHave("GET metrics", `garnish_rule_hits_total{rule="all",step="rules"} 1`+"\n") // explaining counts for nothing
}

func TestParkedEventsComeInPages(t *testing.T) {
	r := newRig(t).start(shop)
	var buyers []string
	for i := range 700 {
		buyers = append(buyers, fmt.Sprint("buyer ", i))
	}
	r.order("ann", buyers...)
	r.order(strings.Repeat("x", 100_000), "large")
	r.awaitParked(701)
	if keys, pages := r.parkedKeys("limit=300"); !slices.Equal(keys, append(buyers, "large")) || pages != 3 {
		t.Errorf("%d pages have the keys %q", pages, keys)
	}
	r.expect("GET api/parked?limit=1000", "", 200, `"event":null}]}`)
	r.expect("GET api/parked?limit=1", "", 200, `"event":{"buyer":"buyer 0",`)
	r.expect("GET api/parked?step=seller", "", 200, `{"events":[]}`)

	// Looking has disturbed nothing.
	r.write("users.jsonl", `{"id":"buyer 1"}`)
	r.awaitParked(700)
	if keys, _ := r.parkedKeys("step=buyer"); len(keys) != 700 || keys[1] != "buyer 2" {
		t.Errorf("the keys are %q", keys)
	}
}

func TestReload(t *testing.T) {
	r := newRig(t).start(shop)
	r.write("users.jsonl", `{"id":"bob"}`)
	r.comesToHave("POST api/tables/users/reload", `{"done":true}`)
	r.expect("GET api/tables/users/row?key=bob", "", 200, `{"row":{"id":"bob"}}`)
	r.write("users.jsonl", "{\"id\":\n")
	r.comesToHave("POST api/tables/users/reload", "keeps its last good rows")
	r.expect("POST api/tables/users/reload", "", 409, "users.jsonl:1")
	r.comesToHave("GET metrics", `garnish_table_failing{table="users"} 1`, `garnish_table_refused_total{table="users"} 1`, `garnish_table_version{table="users"} 2`)
}

func TestMetricsAreThoseOfTheManual(t *testing.T) {
	r := newRig(t).start(shop)
	r.order("nobody", "ann", "bob")
	r.comesToHave("GET metrics", "garnish_events_total 2\n", `garnish_output_events_total{output="out"} 1`,
		`garnish_join_misses_total{reason="unknown_key",step="seller",table="users"} 1`, `garnish_parked_events{step="buyer",task="task 0"} 1`,
		`garnish_rule_hits_total{rule="all",step="rules"} 1`, `garnish_watermark_timestamp_seconds{task="task 0"} 1.7092`, `garnish_table_rows{table="users"} 2`)
	manual, err := os.ReadFile("../../../docs/operating.md")
	r.must(err)
	metrics := r.call("GET metrics", "").body
	for _, name := range regexp.MustCompile(`# TYPE garnish_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
	for _, zero := range []string{"no_pattern", "garnish_commit_seconds_count 0\n", `garnish_parked_oldest_seconds{step="buyer",task="task 0"} 0` + "\n"} {
		if strings.Contains(metrics, zero) {
			t.Errorf("the metrics have %s", zero)
		}
	}
}

func TestManyRulesMakeFewSeries(t *testing.T) {
	r := newRig(t)
	var rules strings.Builder
	for i := range 250 {
		fmt.Fprintf(&rules, `{"id":"r%d","when":"true"}`+"\n", i)
	}
	r.write("rules.jsonl", rules.String())
	r.start(shop).order("ann", "ann")
	r.comesToHave("GET metrics", `garnish_rule_hits_total{rule="(others)",step="rules"} 50`)
	if series := strings.Count(r.call("GET metrics", "").body, "garnish_rule_hits_total{"); series != 201 {
		t.Errorf("there are %d series", series)
	}
}

func TestKafkaRunner(t *testing.T) {
	r := newRig(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "orders", "out"))
	r.must(err)
	t.Cleanup(broker.Close)
	topics := testkit.KafkaAt(t, broker.ListenAddrs()...)
	var buyers []string
	for i := range int32(8) {
		buyers = append(buyers, fmt.Sprint("buyer", i))
		topics.Produce("orders", testkit.Record(i%2, "", fmt.Sprintf(`{"order":%d,"buyer":"buyer%[1]d"}`, i)))
	}
	r.start(fmt.Sprintf(`kafka: {brokers: %q}
inputs: {orders: {topic: orders}}
tables: {users: {file: users.jsonl, key: id, sharded: true}}
steps:
  - {name: once, dedupe: {key: order}}
  - join: {table: users, key: buyer, wait: 1h}
outputs: {out: {topic: out}}
`, broker.ListenAddrs()[0]))
	r.awaitParked(8)
	r.await("all shards", func(s report.Status) bool { return s.Tables[0].Rows == 2 })
	keys, _ := r.parkedKeys("limit=5")
	if slices.Sort(keys); !slices.Equal(keys, buyers) {
		t.Errorf("the keys are %q", keys)
	}
	r.expect("GET api/steps/once/state?key=3", "", 200, `{"state":{`)
	r.expect("GET api/tables/users/row?key=ann", "", 200, `"name":"Ann"`)
	r.expect("POST api/tables/users/reload", "", 200, "true")
	r.comesToHave("GET metrics", `garnish_lag_records{partition="1",task="task 1",topic="orders"} 0`, "garnish_events_total 8\n")

	// An open transaction keeps its records from being read.
	end := topics.Begin("orders", testkit.Record(1, "", "{}"), testkit.Record(1, "", "{}"))
	r.comesToHave("GET metrics", `garnish_lag_records{partition="1",task="task 1",topic="orders"} 2`)
	end(false)
	r.comesToHave("GET metrics", `garnish_lag_records{partition="1",task="task 1",topic="orders"} 0`)
}
