//go:build services

package server_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"example.com/garnish/internal/testkit"
)

// tab is a page in Chromium. Its test fails if the page logs an error, or asks
// for anything from elsewhere.
type tab struct {
	*rig
	ctx context.Context //nolint:containedctx // It is how chromedp names a tab.

	mu     sync.Mutex
	faults []string
}

func (r *rig) browse() *tab {
	path, err := exec.LookPath("chromium")
	r.must(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1300, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(testkit.Patience))
	browser, quit := chromedp.NewExecAllocator(context.Background(), options...)
	page := &tab{rig: r}
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(page.hear))
	page.ctx = ctx
	r.t.Cleanup(func() {
		closeTab()
		quit()
		page.mu.Lock()
		defer page.mu.Unlock()
		for _, fault := range page.faults {
			r.t.Error(fault)
		}
	})
	address, err := url.Parse(r.url)
	if r.must(err); r.token != "" {
		address.User = url.UserPassword("me", r.token)
	}
	r.must(chromedp.Do(ctx, chromedp.Navigate(address.String())))
	return page
}

func (p *tab) hear(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, event.ExceptionDetails.Text+" "+event.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		p.faults = append(p.faults, fmt.Sprint("the page called console.", event.Type))
	case *log.EventEntryAdded:
		p.faults = append(p.faults, event.Entry.Text+" "+event.Entry.URL)
	case *network.EventRequestWillBeSent:
		if to, err := url.Parse(event.Request.URL); err != nil || "http://"+to.Host+"/" != p.url {
			p.faults = append(p.faults, "the page asked for "+event.Request.URL)
		}
	}
}

func (p *tab) holds(condition string) bool {
	holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	p.must(err)
	return holds
}

func (p *tab) comesTo(condition string) {
	p.t.Helper()
	testkit.Eventually(p.t, condition, func() bool { return p.holds(condition) })
}

func (p *tab) shows(id string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.comesTo(fmt.Sprintf("document.getElementById(%q).textContent.includes(%q)", id, text))
	}
}

func (p *tab) click(selector string) {
	p.must(chromedp.Do(p.ctx, chromedp.Click(chromedp.CSS(selector))))
}

func TestDashboard(t *testing.T) {
	const markup = `<img id=injected src=x onerror="alert(1)">`
	r := newRig(t)
	r.token = "open-sesame"
	r.write("rules.jsonl", `{"when":"true","id":`+strconv.Quote(markup)+`}`)
	table, release := heldTable(t)
	page := r.launch(strings.Replace(shop, "file: users.jsonl", table, 1)).browse()
	page.shows("state", "loading tables")
	page.comesTo(`document.querySelectorAll("#tables progress").length === 1`)
	release()
	page.shows("state", "running")

	r.order(markup, "ann", markup)
	page.shows("pipeline", "orders", "once", "buyer", "0% hit", "1 waiting", "out")
	page.shows("missing", markup, "1 unknown_key")
	page.shows("rules", markup)
	page.shows("waiting", markup, "1 event")
	page.shows("lag-now", "days")
	page.comesTo(`document.querySelectorAll(".chart canvas").length === 3`)

	page.click("#waiting button")
	page.shows("explanation", "buyer = "+strconv.Quote(markup), "unknown_key")
	page.must(chromedp.Do(page.ctx, chromedp.SetValue(chromedp.CSS("#event"), `{"ts":1,"buyer":"ann","seller":"ANN","n":12345678901234567891}`)))
	page.click("#ask")
	page.shows("explanation", "normalize", "fired "+markup, "output out", "12345678901234567891")

	page.click(`#tables button[value="rates"]`)
	page.shows("tables", "reloaded")
	r.write("rules.jsonl", `{"id":"<b id=injected>typo","when":"1 > > 2"}`)
	page.shows("rules", "1 update refused", "<b id=injected>typo")
	page.shows("tables", "stale")

	page.must(chromedp.Do(page.ctx, chromedp.EmulateViewport(380, 800)))
	page.comesTo("document.documentElement.scrollWidth <= 380")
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
