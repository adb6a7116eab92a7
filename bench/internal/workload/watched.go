package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/garnish/bench/internal/browser"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/process"
)

const (
	// watchedPairs is enough to tell a few percent apart where single runs differ by a tenth.
	watchedPairs = 100
	// browserStartUp outlasts the work that Chromium does after it starts, whatever page it has.
	browserStartUp = 45 * time.Second
	// refreshPause is the dashboard's.
	refreshPause = 2 * time.Second
	// scrapePause is shorter than that of nearly any scraper.
	scrapePause = time.Second
)

// watched compares W1 alone with W1 that has its metrics scraped and its dashboard open in a
// browser on the same cores. The two take turns to go first.
func (s Setup) watched(ctx context.Context) contest.Probe {
	return contest.Probe{Name: "watched", OnRequest: true, Run: func(t *contest.Turn) error {
		w, err := s.startWatching(ctx, t)
		if err != nil {
			return err
		}
		defer w.browser.Kill()
		var ratios contest.Sample
		for pair := range watchedPairs {
			var walls [2]time.Duration
			runs := [2]func() (time.Duration, error){w.alone, func() (time.Duration, error) { return w.watched(ctx, pair) }}
			for _, i := range [2]int{pair % 2, 1 - pair%2} {
				if walls[i], err = runs[i](); err != nil {
					return err
				}
			}
			log.Printf("pair %d: %.3f s alone, %.3f s watched", pair+1, walls[0].Seconds(), walls[1].Seconds())
			ratios = append(ratios, walls[1].Seconds()/walls[0].Seconds())
		}
		if w.drawn == 0 || w.scrapes == 0 {
			return errors.New("the browser or the scraper never reached a run")
		}
		low, high := ratios.Interval()
		t.Note("%.3f times as long at the median", ratios.Median())
		t.Note("from %.3f", low)
		t.Note("to %.3f with 95%% confidence", high)
		t.Note("over %.0f pairs", watchedPairs)
		t.Note("of which the page drew %.0f", float64(w.drawn))
		t.Note("with %.0f scrapes", float64(w.scrapes))
		return nil
	}}
}

// watcher has one page that stays open while runs come and go at its address.
type watcher struct {
	setup   Setup
	turn    *contest.Turn
	address string
	browser *browser.Browser

	drawn, scrapes int
}

// startWatching loads the page from a run that waits for input.
func (s Setup) startWatching(ctx context.Context, t *contest.Turn) (*watcher, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	cmd, err := s.garnish(t, w1Pipeline(s, "-", "-"), "--listen", address)
	if err != nil {
		return nil, err
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	w := &watcher{setup: s, turn: t, address: address}
	_, err = process.MeasureDuring(ctx, cmd, os.Kill, func(running context.Context) (err error) {
		if !w.await(running, "/readyz") {
			return running.Err()
		}
		w.browser, err = browser.Open(ctx, "http://"+address, filepath.Join(t.Dir, "browser"))
		if err == nil {
			pause(running, browserStartUp)
		}
		return err
	})
	if err != nil && w.browser != nil {
		w.browser.Kill()
	}
	return w, err
}

func (w *watcher) alone() (time.Duration, error) {
	if err := w.browser.Suspend(); err != nil {
		return 0, err
	}
	return w.run("alone")
}

func (w *watcher) watched(ctx context.Context, pair int) (time.Duration, error) {
	if err := w.browser.Resume(); err != nil {
		return 0, err
	}
	// Over all pairs, runs start at every moment between two refreshes.
	pause(ctx, refreshPause*time.Duration(pair)/watchedPairs)
	scraping, stop := context.WithCancel(ctx)
	var scraper sync.WaitGroup
	scraper.Go(func() {
		for w.await(scraping, "/metrics") {
			w.scrapes++
			pause(scraping, scrapePause)
		}
	})
	name := fmt.Sprint("pair-", pair)
	wall, err := w.run(name, "--listen", w.address)
	stop()
	if scraper.Wait(); err != nil {
		return 0, err
	}
	drawn, err := w.browser.Shows(ctx, name)
	if drawn {
		w.drawn++
	}
	return wall, err
}

// run leaves no output behind, so that the next need not pay to truncate it.
func (w *watcher) run(name string, flags ...string) (time.Duration, error) {
	s, t, before := w.setup, w.turn, w.turn.Wall()
	if err := s.timeGarnish(t, "name: "+name+"\n"+w1Pipeline(s, s.events(), t.OutputFile()), flags...); err != nil {
		return 0, err
	}
	if err := t.ExpectLines(s.Data.Events); err != nil {
		return 0, err
	}
	return t.Wall() - before, os.Remove(t.OutputFile())
}

// await asks for the path until it is answered, or the context ends.
func (w *watcher) await(ctx context.Context, path string) bool {
	const retryPause = 20 * time.Millisecond
	for ; ctx.Err() == nil; pause(ctx, retryPause) {
		if answers(ctx, "http://"+w.address+path) {
			return true
		}
	}
	return false
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
