package workload

import (
	"cmp"
	"context"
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
	watchedPairs = 100
	// leastDrawn allows for runs that fit between two refreshes.
	leastDrawn = watchedPairs * 3 / 4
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
		defer w.close()
		if _, err := w.alone(ctx, 0); err != nil { // only to leave warm memory
			return err
		}
		return w.compare(ctx)
	}}
}

// watcher has one page that stays open while runs come and go at its address.
type watcher struct {
	setup   Setup
	turn    *contest.Turn
	address string
	browser *browser.Browser
	release func() // the memory that the last run left warm

	drawn, scrapes int
	outputBytes    int64 // of the first run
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
	w := &watcher{setup: s, turn: t, address: address, release: func() {}}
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

func (w *watcher) close() {
	w.browser.Kill()
	w.release()
}

// compare notes ratios of watched to alone. The host's speed changes from run to run, which moves wall
// and CPU time alike. So wall time per CPU second is far steadier than either, but it shows only how long
// a run waited: not what it spent on answering, or lost by sharing caches. Totals count rare stalls too.
func (w *watcher) compare(ctx context.Context) (err error) {
	var (
		walls, cpus, wallsPerCPU contest.Sample
		allAlone, allWatched     time.Duration
	)
	runs := [2]func(context.Context, int) (process.Usage, error){w.alone, w.watched}
	for pair := range watchedPairs {
		var used [2]process.Usage
		for _, i := range [2]int{pair % 2, 1 - pair%2} {
			used[i], err = runs[i](ctx, pair)
			if err != nil {
				return err
			}
		}
		alone, watched := used[0], used[1]
		log.Printf("pair %d: %.3f s and %.3f CPU s alone, %.3f and %.3f watched", pair+1,
			alone.Wall.Seconds(), alone.CPU.Seconds(), watched.Wall.Seconds(), watched.CPU.Seconds())
		wall := watched.Wall.Seconds() / alone.Wall.Seconds()
		cpu := watched.CPU.Seconds() / alone.CPU.Seconds()
		walls = append(walls, wall)
		cpus = append(cpus, cpu)
		wallsPerCPU = append(wallsPerCPU, wall/cpu)
		allAlone, allWatched = allAlone+alone.Wall, allWatched+watched.Wall
	}
	if w.drawn < leastDrawn || w.scrapes < watchedPairs {
		return fmt.Errorf("the page reached only %d of %d runs, and the scraper got %d answers", w.drawn, watchedPairs, w.scrapes)
	}
	w.turn.Note("%.0f pairs", watchedPairs)
	w.turn.Note("%.0f drawn by the page", float64(w.drawn))
	w.turn.Note("%.0f scrapes", float64(w.scrapes))
	w.turn.Note("total wall time %.3fx", allWatched.Seconds()/allAlone.Seconds())
	w.turn.NoteMedian("wall time", walls)
	w.turn.NoteMedian("CPU time", cpus)
	w.turn.NoteMedian("wall time per CPU second", wallsPerCPU)
	return nil
}

// restBefore lets the browser wake, and over all pairs starts runs at every moment between two refreshes.
func restBefore(pair int) time.Duration {
	return refreshPause/4 + refreshPause*time.Duration(pair)/watchedPairs
}

func (w *watcher) alone(ctx context.Context, pair int) (process.Usage, error) {
	if err := w.browser.Suspend(); err != nil {
		return process.Usage{}, err
	}
	pause(ctx, restBefore(pair))
	return w.run("alone")
}

func (w *watcher) watched(ctx context.Context, pair int) (process.Usage, error) {
	if err := w.browser.Resume(); err != nil {
		return process.Usage{}, err
	}
	pause(ctx, restBefore(pair))
	scraping, stop := context.WithCancel(ctx)
	var scraper sync.WaitGroup
	scraper.Go(func() {
		for w.await(scraping, "/metrics") {
			w.scrapes++
			pause(scraping, scrapePause)
		}
	})
	name := fmt.Sprint("pair-", pair)
	usage, err := w.run(name, "--listen", w.address)
	stop()
	scraper.Wait()
	if err != nil {
		return process.Usage{}, err
	}
	drawn, err := w.browser.Shows(ctx, name)
	if drawn {
		w.drawn++
	}
	return usage, err
}

// run leaves its output's memory to the next, which is far quicker than warming memory afresh.
func (w *watcher) run(name string, flags ...string) (process.Usage, error) {
	s, output := w.setup, w.turn.OutputFile()
	usage, err := s.measureGarnish(w.turn, "name: "+name+"\n"+w1Pipeline(s, s.events(), output), flags...)
	if err != nil {
		return process.Usage{}, err
	}
	written, err := os.Stat(output)
	if err != nil {
		return process.Usage{}, err
	}
	w.outputBytes = cmp.Or(w.outputBytes, written.Size())
	if written.Size() != w.outputBytes {
		return process.Usage{}, fmt.Errorf("%s wrote %d bytes, and the first run %d", name, written.Size(), w.outputBytes)
	}
	release, err := process.RemoveWarm(output)
	if err != nil {
		return process.Usage{}, err
	}
	w.release()
	w.release = release
	return usage, nil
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
