package garnish_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

func TestARunningPipelineAnswersUntilItEnds(t *testing.T) {
	pipeline, err := garnish.Parse([]byte(`inputs: {payments: {file: "-"}}
steps:
  - features: {key: card, compute: {total: {fn: sum, of: amount, over: 1h}}}
`), "pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	stdin, events := io.Pipe()
	defer events.Close()
	ctx := context.WithoutCancel(t.Context())
	running, err := pipeline.Start(ctx, garnish.Options{Stdin: stdin, Stdout: io.Discard, StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(events, `{"card":7,"amount":0.1}`)
	testkit.Eventually(t, "the payment to count", func() bool {
		features, err := running.Features(ctx, "features", time.Time{}, "7")
		return err == nil && string(features) == `{"total":0.1}`
	})
	for range 2 {
		got, err := running.Enrich(ctx, garnish.Event{JSON: []byte(`{"card":7,"amount":0.2}`)})
		if err != nil || len(got) != 1 || string(got[0].Event) != `{"card":7,"amount":0.2,"features":{"total":0.3}}` {
			t.Errorf("got %s, %v", got, err)
		}
	}
	if _, err := running.Features(ctx, "features", time.Time{}); err == nil || !strings.Contains(err.Error(), "1 part(s)") {
		t.Errorf("no key gave %v", err)
	}
	_ = events.Close()
	if summary, err := running.Wait(); err != nil || summary.Events != 1 {
		t.Errorf("the run gave %+v, %v", summary, err)
	}
	if _, err := running.Features(ctx, "features", time.Time{}, "7"); !errors.Is(err, garnish.ErrEnded) {
		t.Errorf("a question after the end gave %v", err)
	}
}

const busyPipeline = `commit_interval: 10ms
inputs: {payments: {file: "-", time: ts, lateness: 0s}}
tables: {rules: {file: rules.yaml, key: id}}
steps:
  - dedupe: {key: id, within: 1h}
  - features: {key: card, compute: {total: {fn: sum, of: id, over: 10m}, ids: {fn: distinct, of: id, over: 5m}}}
  - rules: {table: rules, keep: 10m}
  - sequence: {key: card, within: 10m, match: [{name: two, times: 2}]}
`

// runBusy feeds a run in rounds, each of which goes on while the askers get a few answers.
func runBusy(t *testing.T, askers int) (output string) {
	dir := t.TempDir()
	rule := `- {id: sum, key: card, compute: {n: {fn: sum, of: id, over: 3m}}, set: {recent: n}}`
	if err := os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rule), 0o600); err != nil {
		t.Fatal(err)
	}
	pipeline, err := garnish.Parse([]byte(busyPipeline), filepath.Join(dir, "pipeline.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	stdin, events := io.Pipe()
	defer events.Close()
	var out strings.Builder
	running, err := pipeline.Start(t.Context(), garnish.Options{Stdin: stdin, Stdout: &out, StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	payment := func(id int64) []byte {
		return fmt.Appendf(nil, `{"id":%d,"card":%d,"ts":%q}`+"\n", id, id%7, time.Unix(1e9+id, 0).UTC().Format(time.RFC3339))
	}
	var next, answers atomic.Int64
	var asking sync.WaitGroup
	for range askers {
		asking.Go(func() {
			var err error
			for err == nil {
				_, err = running.Enrich(t.Context(), garnish.Event{JSON: payment(next.Load())})
				if err == nil {
					_, err = running.Features(t.Context(), "features", time.Time{}, "3")
				}
				answers.Add(1)
			}
			if !errors.Is(err, garnish.ErrEnded) {
				t.Error(err)
			}
		})
	}
	for range 5 {
		var round []byte
		for range 1000 {
			round = append(round, payment(next.Add(1)-1)...)
		}
		before := answers.Load()
		_, _ = events.Write(round)
		testkit.Eventually(t, "answers", func() bool { return answers.Load() >= before+int64(10*askers) })
	}
	_ = events.Close()
	if _, err := running.Wait(); err != nil {
		t.Error(err)
	}
	asking.Wait()
	return out.String()
}

func TestQuestionsAmidEventsAndCommitsChangeNothing(t *testing.T) {
	if asked, unasked := runBusy(t, 4), runBusy(t, 0); asked != unasked || asked == "" {
		t.Errorf("%d bytes came out with questions, and %d without", len(asked), len(unasked))
	}
}
