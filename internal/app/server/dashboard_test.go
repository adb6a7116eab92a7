//go:build services

package server_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/garnish/internal/app/chronicle"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/proxytest"
)

func TestDashboard(t *testing.T) {
	const markup = `<img id=injected src=x onerror="alert(1)">`
	r := newRig(t)
	r.token = "open-sesame"
	r.write("rules.jsonl", `{"when":"true","id":`+strconv.Quote(markup)+`}`)
	table, release := heldTable(t)
	page := r.launch(strings.Replace(shop, "file: users.jsonl", table, 1)).browse()
	page.shows("state", "starting")
	page.comesTo(`document.querySelectorAll("#tables progress").length === 1`)
	release()
	page.shows("state", "healthy")

	r.order(markup, "ann", markup)
	page.shows("pipeline", "orders", "once", "buyer", "0% hit", "1 waiting", "out")
	page.shows("missing", markup, "unknown key")
	page.shows("rules", markup)
	page.shows("waiting", markup, "1 event")
	page.comesTo(`document.querySelectorAll(".chart canvas").length === 3`)

	page.click("#waiting button")
	page.shows("explanation", "buyer = "+strconv.Quote(markup), "unknown_key")
	page.must(chromedp.Do(page.ctx, chromedp.SetValue(chromedp.CSS("#event"), `{"ts":1,"buyer":"ann","seller":"ANN","n":12345678901234567891}`)))
	page.click("#ask")
	page.shows("explanation", "normalize", "fired "+markup, "output out", "12345678901234567891")

	page.click(`#tables button[value="rates"]`)
	page.shows("tables", "reloaded")
	r.write("rules.jsonl", `{"id":"<b id=injected>typo","when":"1 > > 2"}`)
	page.shows("rules", "<b id=injected>typo")
	page.shows("tables", "stale")

	if page.holds(`document.getElementById("injected")`) {
		t.Error("a key became markup")
	}

	// A reload's news comes and goes with no refresh to draw it.
	page.holds(`window.fetch = () => Promise.reject(new Error("no answer"))`)
	page.shows("state", "not reachable")
	page.click(`#tables button[value="rates"]`)
	page.shows("tables", "no answer")
	page.comesTo(`!document.getElementById("tables").textContent.includes("no answer")`)
}

func TestPageMarksAnOutage(t *testing.T) {
	r := newRig(t)
	users := newUserService(t)
	page := r.start(users.pipeline("")).browse()
	page.shows("state", "healthy")
	users.status.Store(http.StatusInternalServerError)
	r.order("ann", "ann")
	page.shows("state", "failing")
	page.shows("reasons", "table users", "500", "since")
	page.showsIn(`[data-key="step buyer"].troubled`, "500")
	page.shows("tables", "down", "500")
	page.photograph("outage")

	users.status.Store(http.StatusOK)
	page.shows("state", "healthy")
	page.shows("timeline", "outage", "recovered")
	page.lacks("pipeline", "500")
}

func TestPageRemembersADipAcrossARestart(t *testing.T) {
	r := newRig(t).start(shop)
	r.order("nobody", "ann", "42")
	r.comesToHave("GET metrics", "garnish_events_total 2\n")
	r.must(r.close())

	time.Sleep(time.Until(time.Now().Truncate(5 * time.Second).Add(5 * time.Second))) // for the next point of the charts
	page := r.start(shop).browse()
	page.shows("missing", "nobody", "2 in all")
	page.shows("timeline", "the run ended")
	page.comesTo(`document.getElementById("timeline").textContent.split("started").length === 3`)
	r.send(50, `{"ts":"2024-03-01","buyer":"ann","seller":"ann"}`)
	page.shows("hits-now", "fell to ", "% at ")
}

func TestPageListsFollowTheRange(t *testing.T) {
	const logs = `name: logs
inputs: {orders: {file: orders.jsonl, follow: true, time: ts}}
tables:
  users: {file: users.jsonl, key: id}
  patterns: {file: patterns.jsonl, key: id}
on_error: errors
steps:
  - {name: buyer, join: {table: users, key: buyer}}
  - parse: {field: line, table: patterns}
  - window: {tumble: 1m, compute: {n: {fn: count}}}
outputs: {out: {file: out.jsonl}, errors: {file: errors.jsonl}}
`
	r := newRig(t)
	r.write("patterns.jsonl", `{"id":"get","pattern":"^GET"}`)
	r.must(r.start(logs).close())
	earlier := time.Now().Add(-40 * time.Minute)
	burst := chronicle.NewFigures(earlier)
	for i := range 9 {
		burst.Notables = append(burst.Notables, report.Notable{Kind: report.Missed, Step: "buyer", Key: fmt.Sprint("fixed-", i), Count: 1000, Last: earlier})
	}
	var past chronicle.Chronicle
	past.Add(&burst, earlier)
	r.must(past.Save(filepath.Join(r.dir, ".garnish", "logs"), time.Time{}))

	page := r.start(logs).browse()
	r.send(1, `{"ts":"2024-03-01T10:00:00Z","buyer":"ann","line":"GET /"}`)
	r.send(1, `{"ts":"2024-03-01T12:00:00Z","buyer":"newcomer","line":"BREW /pot"}`)
	r.send(1, `{"ts":"2024-03-01T10:00:01Z","buyer":"ann","line":"GET /"}`)
	r.send(1, `{"ts":"teatime"}`)
	page.shows("missing", "newcomer", "BREW /pot")
	page.shows("bad", "teatime", "orders.jsonl:4", "late events", "orders.jsonl:3")
	page.showsIn(`[data-key="step window"]`, "1 revised", "windows of 1m")
	page.lacks("missing", "fixed-")

	page.must(chromedp.Do(page.ctx, chromedp.SetValue(chromedp.CSS("#range"), "1h")))
	page.shows("missing", "fixed-0", "fixed-8")
	page.showsIn("#missing tbody tr", "newcomer")
}

func TestPageTellsTheStoryOfAKey(t *testing.T) {
	r := newRig(t)
	r.write("returns.jsonl", `{"buyer":"bob","seller":"ANN ","n":1}`+"\n")
	r.write("orders.jsonl", `{"buyer":"ann","seller":"ANN","n":1}`+"\n")
	page := r.start(`
inputs:
  orders: {file: orders.jsonl, follow: true}
  returns: {file: returns.jsonl, follow: true}
tables: {users: {file: users.jsonl, key: id}}
steps:
  - set: {n: n + 1}
  - {name: buyer, join: {table: users, key: buyer, into: user, wait: 1h}}
  - {name: the/seller, join: {table: users, key: seller, into: vendor}}
outputs: {out: {file: out.jsonl}}
`).browse()
	page.click("#waiting button")
	page.shows("explanation", "input returns", "returns.jsonl:1", `buyer = "bob"`, "unknown_key", "output out")
	page.showsIn("#explanation li:last-child", `"n":2`)
	page.click("#missing button")
	page.shows("explanation", `seller = "ANN"`, "unknown_key", `Key "ann"`)
}

func TestPageShowsASlowStepAmongMany(t *testing.T) {
	r := newRig(t)
	users := newUserService(t)
	users.delay.Store(int64(500 * time.Millisecond))
	var steps strings.Builder
	for i := range 23 {
		fmt.Fprintf(&steps, "  - {name: enrich_the_order_with_field_%d, set: {f%[1]d: '%[1]d'}}\n", i)
	}
	steps.WriteString("  - {when: seller == 'bob', route: review}\n")
	pipeline := strings.Replace(users.pipeline(steps.String()), "outputs:\n", "outputs:\n  review: {file: review.jsonl, steps: [{name: redact, remove: [user]}]}\n", 1)
	page := r.start(pipeline).browse()
	r.order("bob", "ann")
	r.order("ann", "ann")
	page.showsIn(`[data-key="step buyer"] .slow`, "once")
	page.showsIn(`[data-key="step route"]`, "sends to review, when seller == 'bob'")
	page.comesTo(`[...document.querySelectorAll('[data-key="step route"] [data-label]')].slice(0, 2).map((c) => c.textContent).join() === "2,1"`)
	page.showsIn(`[data-key="step route"] + .fork`, "redact", "removes user")
	page.showsIn(`[data-key="step redact"] + .output`, "review")
	page.comesTo(`document.querySelectorAll("#pipeline .slow").length === 1 && document.getElementById("pipeline").offsetHeight < innerHeight`)
	page.fits()
	page.photograph("long")
}

func TestPagePutsFailingRulesFirstAndClearsARefusal(t *testing.T) {
	r := newRig(t)
	rules := []byte(`{"id":"z-broken","when":"buyer * 2 > 1"}` + "\n")
	for i := range 8 {
		rules = fmt.Appendf(rules, `{"id":"fine-%d","when":"true"}`+"\n", i)
	}
	r.write("rules.jsonl", string(rules))
	page := r.start(strings.Replace(shop, "{name: once, dedupe: {key: order}}", "set: {n: '1'}", 1)).browse()
	r.send(6, `{"ts":"2024-03-01","buyer":"ann","seller":"ann"}`)
	page.showsIn("#rules tbody tr", "z-broken", "failed", "orders.jsonl:")
	page.shows("reasons", "z-broken")

	r.write("rules.jsonl", `{"id":"typo","when":"1 > > 2"}`)
	page.shows("rules", "last good rules", "typo")
	r.write("rules.jsonl", `{"id":"burst","key":"buyer","compute":{"n":{"fn":"count","over":"5m"}},"when":"n > 2"}`)
	page.shows("rules", "count over 5m by buyer")
	page.lacks("rules", "typo")
	page.lacks("reasons", "typo")
	page.shows("timeline", "refusal", "typo", "reloaded")
}

func TestPageCountsAllThatWaits(t *testing.T) {
	r := newRig(t)
	r.write("frozen.jsonl", `{"id":"shop-9"}`)
	page := r.start(`
inputs: {orders: {file: orders.jsonl, follow: true}}
tables:
  users: {file: users.jsonl, key: id}
  frozen: {file: frozen.jsonl, key: id}
steps:
  - hold: {table: frozen, key: shop}
  - {name: buyer, join: {table: users, key: buyer, into: user, wait: 1h}}
  - {name: seller, join: {table: users, key: seller, into: vendor, wait: 1h}}
outputs: {out: {file: out.jsonl}}
`).browse()
	r.send(260, `{"buyer":"bob","seller":"ann"}`)
	r.send(230, `{"buyer":"cid","seller":"ann"}`)
	r.send(20, `{"buyer":"ann","seller":"dee"}`)
	r.send(7, `{"shop":"shop-9"}`)
	for key, events := range map[string]string{"bob": "260", "cid": "230", "dee": "20", "shop-9": "7"} {
		page.showsIn(fmt.Sprintf(`#waiting [data-key=%q] td:last-child`, key), events)
	}
	page.showsIn(`[data-key="step hold"]`, "7 held")
	page.showsIn(`[data-key="step buyer"]`, "3.9% hit", "490 waiting")

	page.holds(`document.querySelector('#waiting [data-key="cid"] button').focus()`)
	r.send(100, `{"buyer":"cid","seller":"ann"}`)
	page.showsIn(`#waiting [data-key="bob"] + [data-key="cid"]:focus-within`, "330")
	r.write("users.jsonl", `{"id":"ann"}`+"\n"+`{"id":"bob"}`)
	page.showsIn(`[data-key="step buyer"]`, "260 released")
	page.showsIn(`#waiting .gone + :focus-within`, "cid")
	page.holds(`document.activeElement.blur()`)
	page.lacks("waiting", "bob")
}

func TestPageShowsTheLagOfAFollowedFile(t *testing.T) {
	r := newRig(t)
	users := newUserService(t)
	users.status.Store(http.StatusServiceUnavailable)
	page := r.start(users.pipeline("")).browse()
	page.shows("lag-now", "0 B")
	kibibyte := `{"buyer":"ann","note":"` + strings.Repeat("x", 998) + `"}`
	r.send(4, kibibyte) // which are read, and then stuck
	page.shows("lag-now", "4 KiB")
	r.send(12<<10, kibibyte)
	page.shows("lag-now", "12 MiB", "left to read")
	users.status.Store(http.StatusOK)
	page.shows("lag-now", "0 B")
}

func TestPageSaysWhyItHasStopped(t *testing.T) {
	r := newRig(t)
	r.token = "first"
	page := r.start(shop).browse()
	page.expectsFailures()
	page.shows("state", "healthy")
	r.appendTo("orders.jsonl", "not JSON\n")
	page.shows("state", "ended")
	if r.close() == nil {
		t.Error("the run did not fail")
	}
	page.shows("reasons", "it failed", "orders.jsonl:1", "at ")
	page.shows("facts", "Figures are as of")
	page.shows("throughput-now", "not known")
	page.comesTo(`getComputedStyle(document.querySelector("main")).filter !== "none"`)
	page.photograph("ended")

	r.token = "second"
	r.start(strings.Replace(shop, "name: shop", "name: other", 1) + "  errors: {file: errors.jsonl}\non_error: errors\n")
	page.shows("state", "signed out")
	page.shows("reasons", "token has changed", "last heard at")
}

func TestPageFitsAndCanBeRead(t *testing.T) {
	r := newRig(t)
	r.write("rules.jsonl", `{"id":"broken","when":"buyer * 2 > 1"}`+"\n"+`{"id":"burst","key":"buyer","compute":{"n":{"fn":"count","over":"5m"}},"when":"n > 0"}`)
	page := r.start(strings.Replace(shop, "into: vendor}", "into: vendor, on_miss: unknown_sellers}", 1) + `  unknown_sellers:
    file: unknown.jsonl
    steps:
      - sequence: {key: seller, within: 1h, match: [{name: first}, {name: second}]}
  errors: {file: errors.jsonl}
on_error: errors
`).browse()
	r.order("ann", "ann", "bob", strings.Repeat("long", 40))
	r.order("nobody", "42")
	r.send(1, `{"ts":"2024-03-01T00:01:00Z","buyer":"ann","seller":"nobody"}`)
	r.send(1, `{"ts":"2024-03-02","buyer":"ann","seller":"ann"}`)
	r.send(1, `{"ts":"never"}`)
	r.write("rates.jsonl", "{\"from\":\n")
	page.shows("state", "degraded")
	page.shows("waiting", "bob")
	page.shows("bad", "never")
	page.showsIn(`[data-key="step sequence in unknown_sellers"]`, "finds first, second within 1h by seller")
	page.click("#waiting button")
	page.shows("explanation", "unknown_key")
	for _, theme := range []string{"light", "dark"} {
		for _, width := range []int64{1024, 360} {
			page.look(theme, width)
			page.fits()
			page.isLegible()
		}
	}
	page.photograph("all")
}

func TestPageShowsTheGroup(t *testing.T) {
	first := newRig(t)
	second := anotherRig(t)
	brokers := testkit.RealKafka(t)
	orders, out := brokers.Topic("orders", 2), brokers.Topic("out", 1)
	proxy := proxytest.Start(t, brokers.Brokers)
	pipeline := func(brokers []string) string {
		return fmt.Sprintf(`name: %s
kafka: {brokers: %q}
inputs: {orders: {topic: %[1]s}}
tables: {users: {file: users.jsonl, key: id}}
steps: [{join: {table: users, key: buyer, wait: 1h}}]
outputs: {out: {topic: %[3]s}}
`, orders, strings.Join(brokers, ","), out)
	}
	page := first.start(pipeline(proxy.Brokers)).browse()
	page.shows("group", "1 instance and 2 tasks")
	brokers.Produce(orders, testkit.Record(0, "", `{"buyer":"ann"}`), testkit.Record(1, "", `{"buyer":"bob"}`))
	first.comesToHave("GET api/history", `"written out":1`) // so it knows where the tasks were
	second.start(pipeline(brokers.Brokers))
	page.shows("group", "2 instances", "this one", "(warm)")
	page.showsIn("#group .figure b", "0")
	page.shows("timeline", "moved to")
	page.shows("state", "healthy")
	page.photograph("group")

	proxy.Cut()
	page.shows("state", "failing")
	page.shows("reasons", "Kafka")
	page.comesTo(`document.querySelector('[data-key="input orders"].troubled')`)
	first.comesToHave("GET metrics", `garnish_health{verdict="failing"} 1`)
	proxy.Mend()
	page.shows("state", "healthy")
}
