package garnish_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/connector"
)

// feed is a live source. Its positions are neither numbers nor text.
type feed struct {
	mu           sync.Mutex
	records      []string
	openedAfter  []string
	acknowledged string
}

func positionAfter(count int) string { return fmt.Sprintf("\xff\x00&=%d", count) }

func (f *feed) add(records ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.records = append(f.records, records...)
}

func (*feed) PollInterval() time.Duration { return time.Millisecond }

func (f *feed) Open(_ context.Context, _ string, after []byte) (connector.Reader, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.openedAfter = append(f.openedAfter, string(after))
	for count := range len(f.records) + 1 {
		if after == nil || string(after) == positionAfter(count) {
			return &feedReader{feed: f, read: count}, nil
		}
	}
	return nil, fmt.Errorf("there is no position %q", after)
}

type feedReader struct {
	*feed
	read int
}

func (r *feedReader) Read(context.Context) (records []connector.Record, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range r.records[r.read:] {
		r.read++
		records = append(records, connector.Record{JSON: []byte(text), Position: []byte(positionAfter(r.read))})
	}
	return records, connector.ErrCaughtUp
}

func (r *feedReader) Acknowledge(_ context.Context, position []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acknowledged = string(position)
	return nil
}

func (*feedReader) Close() error { return nil }

// listed is a finite source of the records that its settings list.
type listed struct{ Records []string }

func (l listed) Open(_ context.Context, _ string, after []byte) (connector.Reader, error) {
	var records []connector.Record
	for i, text := range l.Records {
		records = append(records, connector.Record{JSON: []byte(text), Position: make([]byte, i+1)})
	}
	return listedReader(records[len(after):]), nil
}

type listedReader []connector.Record

func (r listedReader) Read(context.Context) ([]connector.Record, error) { return r, io.EOF }
func (listedReader) Close() error                                       { return nil }

// directory is a fetcher of rows by a key of one part.
type directory map[string]string

func (d directory) Fetch(_ context.Context, key []string) ([][]byte, error) {
	row, known := d[key[0]]
	if !known {
		return nil, nil
	}
	return [][]byte{[]byte(row)}, nil
}

// fault is a point at which a vault can fail.
type fault string

const (
	inWrite      fault = "in a write"
	afterPrepare fault = "after a prepare"
	beforeCommit fault = "before a commit"
	afterCommit  fault = "after a commit"
)

var errFault = errors.New("the vault has failed")

// vault is a sink that shows events only once they are committed.
type vault struct {
	mu       sync.Mutex
	prepared map[string][]string // by token, which starts with its writer's ID
	visible  []string
	failAt   fault // it fails there once
}

func newVault() *vault { return &vault{prepared: map[string][]string{}} }

func (v *vault) events() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.visible)
}

func (v *vault) pass(point fault) error {
	if v.failAt != point {
		return nil
	}
	v.failAt = ""
	return errFault
}

func (v *vault) commit(token []byte) {
	v.visible = append(v.visible, v.prepared[string(token)]...)
	delete(v.prepared, string(token))
}

func (v *vault) Recover(_ context.Context, from connector.Recovery) (connector.Writer, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.commit(from.Token)
	maps.DeleteFunc(v.prepared, func(token string, _ []string) bool { return strings.HasPrefix(token, from.ID+"/") })
	return &vaultWriter{vault: v, from: from}, nil
}

type vaultWriter struct {
	*vault
	from     connector.Recovery
	written  []string
	prepares int
}

func (w *vaultWriter) Write(_ context.Context, events connector.Batch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for text := range events.All() {
		w.written = append(w.written, string(text))
	}
	return w.pass(inWrite)
}

func (w *vaultWriter) Prepare(context.Context) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.prepares++
	token := fmt.Sprintf("%s/%d/%d", w.from.ID, w.from.Epoch, w.prepares)
	w.prepared[token] = w.written
	w.written = nil
	return []byte(token), w.pass(afterPrepare)
}

func (w *vaultWriter) Commit(_ context.Context, token []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.pass(beforeCommit); err != nil {
		return err
	}
	w.commit(token)
	return w.pass(afterCommit)
}

func (*vaultWriter) Close() error { return nil }

// program is a user's own, with one connector of each kind.
type program struct {
	t            *testing.T
	state        string
	events, rows *feed
	vault        *vault
	loader       garnish.Loader
}

func newProgram(t *testing.T) *program {
	p := &program{t: t, state: t.TempDir(), events: new(feed), rows: new(feed), vault: newVault()}
	p.loader.Connectors = connector.Registry{
		Sources: connector.Sources{
			"events": connector.Fixed[connector.Source](p.events),
			"rows":   connector.Fixed[connector.Source](p.rows),
			"listed": connector.WithSettings(func(l listed) (connector.Source, error) { return l, nil }),
		},
		Fetchers: connector.Fetchers{"directory": connector.Fixed[connector.Fetcher](directory{"ada": `{"id":"ada","city":"London"}`})},
		Sinks:    connector.Sinks{"vault": connector.Fixed[connector.Sink](p.vault)},
		Functions: connector.Functions{
			"shout": connector.Func1(func(text string) (string, error) { return strings.ToUpper(text) + "!", nil }),
		},
	}
	return p
}

func (p *program) parse(text string) *garnish.Pipeline {
	p.t.Helper()
	return must(p.loader.Parse([]byte(text), filepath.Join(p.t.TempDir(), "p.yaml")))(p.t)
}

func (p *program) options() garnish.Options {
	return garnish.Options{StateDir: p.state, Logger: slog.New(slog.DiscardHandler)}
}

func (p *program) tryToEnd(text string) error {
	p.t.Helper()
	options := p.options()
	options.UntilEnd = true
	_, err := p.parse(text).Run(p.t.Context(), options)
	return err
}

func (p *program) runToEnd(text string) {
	p.t.Helper()
	if err := p.tryToEnd(text); err != nil {
		p.t.Fatal(err)
	}
}

// start runs a pipeline until stop is called or the test ends.
func (p *program) start(text string) (stop func()) {
	p.t.Helper()
	pipeline := p.parse(text)
	ctx, cancel := context.WithCancel(p.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := pipeline.Run(ctx, p.options()); err != nil {
			p.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	p.t.Cleanup(stop)
	return stop
}

func sameEvents(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("the events are\n%s\nand should be\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
