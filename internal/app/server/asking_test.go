package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish/internal/app/server"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit"
)

// payments takes the URL of a service.
const payments = `name: payments
inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, lateness: 1m, late_limit: 2h}
tables:
  users: {file: users.jsonl, key: id}
  rules: {file: rules.jsonl, key: id}
steps:
  - {name: once, dedupe: {key: id, within: 1h}}
  - join: {table: users, key: card, into: user}
  - name: spend
    features:
      key: [card, shop]
      compute:
        n: {fn: count, over: 1h}
        total: {fn: sum, of: amount, over: 1h}
        p90: {fn: percentile, of: amount, p: 0.9, over: 1h}
        best: {fn: top, of: id, by: amount, n: 3, over: 1h}
        amounts: {fn: approx_distinct, of: amount, over: 1h}
        faded: {fn: sum, of: amount, half_life: 10m, over: 1h}
        recent: {fn: list, of: amount, last_events: 3, over: 1h}
  - name: ever
    features: {key: card, into: ever, compute: {shops: {fn: distinct, of: shop}}}
  - call: {url: %q, body: features.n, into: score}
  - rules: {table: rules, keep: 1h}
outputs:
  out: {file: out.jsonl, default: true, steps: [{remove: [user]}]}
  review:
    file: review.jsonl
    steps:
      - features: {key: shop, into: reviews, compute: {n: {fn: count, over: 1h}}}
`

var firstPayment = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

type payment struct {
	ID     int       `json:"id"`
	Card   string    `json:"card"`
	Shop   int       `json:"shop"`
	Amount int       `json:"amount"`
	At     time.Time `json:"ts"`
}

func (p payment) String() string {
	text, _ := json.Marshal(p)
	return string(text)
}

// seededPayments are half a minute apart but for some disorder, and some are repeats.
func seededPayments(count int) (all []payment) {
	random := rand.New(rand.NewPCG(21, 0))
	for id := range count {
		at := firstPayment.Add(time.Duration(id*30-random.IntN(200)) * time.Second)
		all = append(all, payment{id, []string{"ann", "42", "é &"}[random.IntN(3)], random.IntN(2), random.IntN(100), at})
		if random.IntN(10) == 0 {
			all = append(all, all[len(all)-1])
		}
	}
	return all
}

func startPayments(t *testing.T, score http.HandlerFunc) *rig {
	r := newRig(t)
	service := httptest.NewServer(score)
	t.Cleanup(service.Close)
	r.write("rules.jsonl", `{"id":"large","when":"amount > 70","route":"review"}
{"id":"busy","key":"shop","compute":{"sum":{"fn":"sum","of":"amount","over":"10m"}},"when":"sum > 100","set":{"takings":"sum"}}`)
	return r.start(fmt.Sprintf(payments, service.URL))
}

func echo(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }

func (r *rig) append(line string) { r.send(1, line) }

// pay returns once the payments are through.
func (r *rig) pay(all ...payment) {
	before := get[report.Status](r, "api/status").Summary.Events
	for _, p := range all {
		r.append(p.String())
	}
	r.await("the payments", func(s report.Status) bool { return s.Summary.Events == before+int64(len(all)) })
}

func (r *rig) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return slices.Collect(strings.Lines(string(text)))
}

type outcome struct {
	Fate, Step, Output, Error string
	Event                     json.RawMessage
}

func (r *rig) enrich(event string) []outcome {
	r.t.Helper()
	got := r.call("POST api/enrich", event)
	var reply struct{ Results []outcome }
	if err := json.Unmarshal([]byte(got.body), &reply); err != nil || got.status != http.StatusOK {
		r.t.Fatalf("%s gave %d %s", event, got.status, got.body)
	}
	return reply.Results
}

func canonical(text string) string {
	var value any
	_ = json.Unmarshal([]byte(text), &value)
	return fmt.Sprint(value)
}

func TestEnrichForetellsEachEventAndLeavesNoTrace(t *testing.T) {
	r := startPayments(t, echo)
	all := seededPayments(400)
	foretold := map[string][]string{}
	for chunk := range slices.Chunk(all, 20) {
		for _, decoy := range chunk {
			decoy.At = decoy.At.Add(24 * time.Hour)
			r.enrich(decoy.String())
		}
		for _, result := range r.enrich(chunk[0].String()) {
			foretold[result.Output] = append(foretold[result.Output], canonical(string(result.Event)))
		}
		r.pay(chunk...)
		if got := r.enrich(chunk[0].String()); len(got) != 1 || got[0].Fate != "dropped" || got[0].Step != "once" {
			t.Fatalf("a repeat gave %v", got)
		}
	}
	asked := get[report.Status](r, "api/status").Summary
	r.stop()

	t.Run("beside a run that is not asked", func(t *testing.T) {
		plain := startPayments(t, echo)
		plain.pay(all...)
		unasked := get[report.Status](plain, "api/status").Summary
		plain.stop()
		for _, output := range []string{"out", "review"} {
			var written []string
			for _, line := range r.lines(output + ".jsonl") {
				written = append(written, canonical(line))
			}
			if len(foretold[output]) == 0 || !slices.Equal(r.lines(output+".jsonl"), plain.lines(output+".jsonl")) {
				t.Errorf("questions changed output %s, or none was about it", output)
			}
			for _, event := range foretold[output] {
				if !slices.Contains(written, event) {
					t.Errorf("%s never came out of %s", event, output)
				}
			}
		}
		figures := func(s *report.Summary) string {
			text, _ := json.Marshal([]any{s.Steps, s.Outputs, s.Joins[0].Hits, s.RuleSets[0].Events, s.RuleSets[0].Rules[0].Hits})
			return string(text)
		}
		if figures(asked) != figures(unasked) {
			t.Errorf("the figures are %s, and without questions %s", figures(asked), figures(unasked))
		}
	})
}

func TestFeaturesAtAnyTimeEqualASumOverTheEvents(t *testing.T) {
	r := startPayments(t, echo)
	all := seededPayments(900)
	r.pay(all...)
	all = slices.Compact(all)
	type reply struct {
		Features struct {
			N, Total   int
			Recent     []int
			Incomplete bool `json:"_incomplete"`
		}
	}
	var marked int
	for minutes := 0; minutes < 520; minutes += 7 {
		at := firstPayment.Add(time.Duration(minutes) * time.Minute)
		var n, total int
		var counted []payment
		for _, p := range all {
			if p.Card == "42" && p.Shop == 1 && !p.At.After(at) && p.At.After(at.Add(-time.Hour)) {
				n++
				total += p.Amount
				counted = append(counted, p)
			}
		}
		slices.SortStableFunc(counted, func(a, b payment) int { return a.At.Compare(b.At) })
		var recent []int
		for _, p := range counted[max(0, n-3):] {
			recent = append(recent, p.Amount)
		}
		got := get[reply](r, "api/steps/spend/features?key=42&key=1&at="+at.In(time.FixedZone("", 3600)).Format(time.RFC3339)).Features
		if got.Incomplete {
			marked++
		}
		withinLimit := minutes >= 450-120
		if got.Incomplete && withinLimit || !got.Incomplete && (got.N != n || got.Total != total || !slices.Equal(got.Recent, recent)) {
			t.Errorf("at %v: got %+v, want %d, %d and %v", at, got, n, total, recent)
		}
	}
	if marked == 0 {
		t.Error("no time whose events are gone was marked")
	}
	r.expect("GET api/steps/spend/features?key=42&key=1", "", http.StatusOK, `"features":{"n":0,`)
	r.expect("GET api/steps/ever/features?key=%C3%A9+%26", "", http.StatusOK, `"features":{"shops":2}`)
	r.expect("GET api/steps/ever/features?key=nobody&at=2024-03-02T00:00:00Z", "", http.StatusOK, `{"as_of":"2024-03-02T00:00:00Z","features":{"shops":0}}`)
}

func TestWrongQuestionsAreExplained(t *testing.T) {
	r := startPayments(t, echo)
	r.expect("GET api/steps/spend/features?key=42", "", http.StatusBadRequest, "has 2 part(s), and 1 came")
	r.expect("GET api/steps/spent/features?key=42", "", http.StatusNotFound, `did you mean \"spend\"`)
	r.expect("GET api/steps/once/features?key=42", "", http.StatusBadRequest, "not a features step")
	r.expect("GET api/steps/ever/features?key=42&at=noon", "", http.StatusBadRequest, "at must be a time")
	r.expect("GET api/steps/ever/features?key=42&at=9999-01-01T00:00:00Z", "", http.StatusBadRequest, "between the years")
	r.expect("GET api/steps/ever/features?key=42&time=3", "", http.StatusBadRequest, "there are key and at")
	r.expect("GET api/steps/ever/features?key=100%", "", http.StatusBadRequest, "URL-encoded")
	r.expect("GET api/enrich", "", http.StatusMethodNotAllowed, "POST")
	r.expect("POST api/enrich", "[]", http.StatusBadRequest, "not a JSON object")
	r.expect("POST api/enrich?resume=abc", "{}", http.StatusBadRequest, "same token")
	r.expect("POST api/enrich", `{"id":1}`, http.StatusOK, `"fate":"failed","step":"read"`)
	r.expect("POST api/enrich", strings.Repeat(" ", 2<<20), http.StatusRequestEntityTooLarge, "")
}

func TestQuestionsNeedTheToken(t *testing.T) {
	r := newRig(t)
	r.token = "open-sesame"
	r.start(shop)
	r.expect("GET api/steps/once/features?key=1", "", http.StatusUnauthorized, "token")
	r.expect("POST api/enrich", "{}", http.StatusUnauthorized, "token")
}

func TestManyAreAnsweredWhileTheTaskWaitsForAService(t *testing.T) {
	asked, answer := make(chan struct{}), make(chan struct{})
	r := startPayments(t, func(http.ResponseWriter, *http.Request) {
		close(asked)
		<-answer
	})
	defer close(answer)
	r.append(payment{Card: "ann", At: firstPayment}.String())
	<-asked
	var clients sync.WaitGroup
	for range 100 {
		clients.Go(func() { r.expect("GET api/steps/ever/features?key=ann", "", http.StatusOK, `{"shops":1}`) })
	}
	clients.Wait()
}

func TestEnrichFollowsARuleThatComesToRemember(t *testing.T) {
	for keep, want := range map[string]string{"": `"sent":5,"_incomplete_rules":["sum"]`, ", keep: 1h": `"sent":12,"rules":["sum"]}`} {
		t.Run(keep, func(t *testing.T) {
			r := newRig(t)
			r.start(`inputs: {orders: {file: orders.jsonl, follow: true, time: ts}}
tables: {rules: {file: rules.jsonl, key: id}}
steps: [{rules: {table: rules` + keep + `}}]
outputs: {out: {file: out.jsonl}}
`)
			r.pay(payment{Card: "ann", Amount: 7, At: firstPayment})
			next := payment{Card: "ann", Amount: 5, At: firstPayment.Add(time.Minute)}
			r.expect("POST api/enrich", next.String(), http.StatusOK, `"rules":["all"]`)
			r.write("rules.jsonl", `{"id":"sum","key":"card","compute":{"sum":{"fn":"sum","of":"amount","over":"1h"}},"when":"sum > 0","set":{"sent":"sum"}}`)
			r.call("POST api/tables/rules/reload", "")
			var foretold string
			testkit.Eventually(t, "the new rule", func() bool {
				foretold = string(r.enrich(next.String())[0].Event)
				return !strings.Contains(foretold, "checked")
			})
			r.pay(next)
			r.stop()
			if written := r.lines("out.jsonl")[1]; written != foretold+"\n" || !strings.Contains(written, want) {
				t.Errorf("foretold %s, wrote %s, and want %s", foretold, written, want)
			}
		})
	}
}

func TestEnrichTellsKeptFromDropped(t *testing.T) {
	for _, step := range []string{
		`window: {key: card, tumble: 1h, compute: {n: {fn: count}}}`,
		`sequence: {key: card, within: 1h, match: [{name: both, times: 2}]}`,
	} {
		t.Run(step[:6], func(t *testing.T) {
			r := newRig(t)
			r.start(`inputs: {orders: {file: orders.jsonl, follow: true, time: ts, lateness: 0s, late_limit: 1h, late: drop}}
steps: [{` + step + `}]
outputs: {out: {file: out.jsonl}}
`)
			first := payment{Card: "ann", At: firstPayment}
			r.pay(first)
			r.expect("POST api/enrich", payment{Card: "ann", Amount: 999, At: firstPayment}.String(), http.StatusOK, `"kept"`)
			r.pay(first, payment{Card: "bob", At: firstPayment.Add(24 * time.Hour)})
			testkit.Eventually(t, "a result", func() bool { return len(r.lines("out.jsonl")) > 0 })
			r.expect("POST api/enrich", first.String(), http.StatusOK, `"dropped"`)
			if got := r.lines("out.jsonl")[0]; strings.Contains(got, "999") || strings.Contains(got, `"n":3`) {
				t.Errorf("a question is in %s", got)
			}
		})
	}
}

func TestEnrichPairsWithWhatIsThere(t *testing.T) {
	r := newRig(t)
	r.write("refunds.jsonl", "")
	r.start(`inputs:
  orders: {file: orders.jsonl, follow: true, time: ts}
  refunds: {file: refunds.jsonl, follow: true, time: ts}
steps: [{pair: {left: {input: orders, key: id}, right: {input: refunds, key: id}, within: 1h}}]
outputs: {out: {file: out.jsonl}}
`)
	r.pay(payment{ID: 1, At: firstPayment})
	r.expect("POST api/enrich?input=refunds", payment{ID: 1, At: firstPayment}.String(), http.StatusOK, `"event":{"orders":{"id":1,`)
	for _, input := range []string{"refunds", "orders"} {
		r.expect("POST api/enrich?input="+input, payment{ID: 2, At: firstPayment}.String(), http.StatusOK, `[{"fate":"kept","step":"pair"}]`)
	}
}

func TestEnrichWaitsForNothing(t *testing.T) {
	r := newRig(t)
	r.write("blocked.jsonl", `{"id":"bob"}`)
	r.start(`inputs:
  orders: {file: orders.jsonl, follow: true, time: ts, lateness: 1m}
tables:
  users: {file: users.jsonl, key: id}
  blocked: {file: blocked.jsonl, key: id}
steps:
  - {name: frozen, hold: {table: blocked, key: buyer}}
  - join: {table: users, key: buyer, into: user, wait: 1h}
  - explode: item
  - features: {key: item, ordered: true, compute: {n: {fn: count, over: 1h}}}
  - copy: seen
  - {name: hourly, window: {key: item, tumble: 1h, compute: {n: {fn: count}}}}
outputs:
  out: {file: out.jsonl, default: true}
  seen: {file: seen.jsonl}
`)
	r.expect("POST api/enrich", `{"buyer":"bob","ts":"2024-03-01"}`, http.StatusOK, `[{"fate":"kept","step":"frozen"}]`)
	for range 2 {
		got := r.enrich(`{"buyer":"nobody","item":[1,2,1],"ts":"2024-03-01"}`)
		if len(got) != 6 || !strings.Contains(string(got[2].Event), `"features":{"n":2}`) || !strings.Contains(string(got[2].Event), "unknown_key") || got[5].Fate != "kept" {
			t.Errorf("got %s", got)
		}
	}
	r.expect("POST api/enrich", `{"buyer":"ann","ts":"2024-03-01","item":[`+strings.Repeat("1,", 1000)+`1]}`, http.StatusBadRequest, "too many")
	r.append(`{"buyer":"ann","item":[1],"ts":"2024-03-01"}`)
	r.append(`{"buyer":"ann","item":[1],"ts":"2024-03-02"}`)
	testkit.Eventually(t, "the window", func() bool { return len(r.lines("out.jsonl")) > 0 })
	if got := r.lines("out.jsonl")[0]; !strings.Contains(got, `"n":1`) {
		t.Errorf("the window gave %s", got)
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"a.example:8080": "http://a.example:8080", "[::1]:80": "http://[::1]:80", "https://a.example/garnish/": "https://a.example/garnish",
		"8080": "", ":8080": "", "a.example": "", "0.0.0.0:80": "", "a:0": "", "ftp://a": "", "http://a?b": "", "http://me:secret@a": "", "a b:80": "",
	} {
		got, err := server.ParseAdvertised(address)
		if got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %q, %v", address, got, err)
		}
	}
}
