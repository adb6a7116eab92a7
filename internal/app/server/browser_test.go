//go:build services

package server_test

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"example.com/garnish/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "save pictures of the dashboard in this folder")

var quitBrowser = func() {}

// browser is the one Chromium of all tests.
var browser = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(testkit.Patience))
	process, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(process)
	quitBrowser = func() { closeTab(); quit() }
	return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
})

func TestMain(m *testing.M) {
	m.Run()
	quitBrowser()
}

// tab is a page in Chromium. Its test fails if the page logs an error, or asks
// for anything from elsewhere.
type tab struct {
	*rig
	ctx       context.Context //nolint:containedctx // It is how chromedp names a tab.
	home      string
	refreshed time.Time

	mu           sync.Mutex
	faults       []string
	requestsFail bool
}

func (r *rig) browse() *tab {
	shared, err := browser()
	r.must(err)
	page := &tab{rig: r, home: r.url}
	ctx, closeTab := chromedp.NewContext(shared, chromedp.WithListener(page.hear))
	page.ctx = ctx
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Log(page.text("document.body.innerText"))
		}
		closeTab()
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
	page.look("light", 1300)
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
		if !p.requestsFail || event.Entry.Source != "network" {
			p.faults = append(p.faults, event.Entry.Text+" "+event.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		if to, err := url.Parse(event.Request.URL); err != nil || "http://"+to.Host+"/" != p.home {
			p.faults = append(p.faults, "the page asked for "+event.Request.URL)
		}
	}
}

func (p *tab) expectsFailures() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requestsFail = true
}

// look also has the tab act as the one in front, whatever other tests do.
func (p *tab) look(theme string, width int64) {
	p.must(chromedp.Do(p.ctx, chromedp.EmulateViewport(width, 900)))
	_, err := chromedp.Call(p.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.must(err)
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err = chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	p.must(err)
}

func (p *tab) text(expression string) string {
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	p.must(err)
	return text
}

func (p *tab) holds(condition string) bool { return p.text("Boolean("+condition+")") == "true" }

// comesTo has the page refresh more often than it would.
func (p *tab) comesTo(condition string) {
	p.t.Helper()
	testkit.Eventually(p.t, condition, func() bool {
		if p.holds(condition) {
			return true
		}
		if time.Since(p.refreshed) > 300*time.Millisecond {
			p.refreshed = time.Now()
			p.holds(`document.dispatchEvent(new Event("visibilitychange"))`)
		}
		time.Sleep(40 * time.Millisecond)
		return false
	})
}

func (p *tab) shows(id string, texts ...string) {
	p.t.Helper()
	p.showsIn("#"+id, texts...)
}

// showsIn is about the first element that a selector finds.
func (p *tab) showsIn(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.comesTo(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
	}
}

func (p *tab) lacks(id, text string) {
	p.t.Helper()
	p.comesTo(fmt.Sprintf("!document.getElementById(%q).textContent.includes(%q)", id, text))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.comesTo(fmt.Sprintf("document.querySelector(%q)", selector))
	p.holds(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// fits requires that nothing is cut off, or must be scrolled to sideways.
func (p *tab) fits() {
	p.t.Helper()
	p.comesTo(`[...document.querySelectorAll(".chart")].every((chart) => chart.scrollWidth <= chart.clientWidth)`) // they follow a moment later
	cut := p.text(`[...document.querySelectorAll("html, .card, td, button, li")]
		.filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth).map((e) => e.outerHTML.slice(0, 80))`)
	if cut != "" {
		p.t.Error("these do not fit: " + cut)
	}
}

// isLegible requires WCAG's contrast for small text of all that is tinted, and a head or a label for every column.
func (p *tab) isLegible() {
	p.t.Helper()
	faint := p.text(`(() => {
		const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
		const luminance = (colour) => {
			pen.fillStyle = colour;
			pen.fillRect(0, 0, 1, 1);
			const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		return [...document.querySelectorAll(".pill, .notice, .primary")].filter((e) => {
			const [text, ground] = [getComputedStyle(e).color, getComputedStyle(e).backgroundColor].map(luminance);
			return Math.max(text / ground, ground / text) < 4.5;
		}).concat([...document.querySelectorAll("th")].filter((head) => !head.textContent)).map((e) => e.outerHTML);
	})()`)
	if faint != "" {
		p.t.Error("these cannot be read: " + faint)
	}
}

// photograph does nothing without -screenshots.
func (p *tab) photograph(name string) {
	if *screenshots == "" {
		return
	}
	for theme, widths := range map[string][]int64{"light": {1300, 360}, "dark": {1024, 360}} {
		for _, width := range widths {
			p.look(theme, width)
			p.fits()
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			p.must(err)
			p.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, theme, width)), picture, 0o600))
		}
	}
	p.look("light", 1300)
}
