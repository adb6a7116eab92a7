package garnish_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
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
