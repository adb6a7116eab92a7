package launch_test

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

func TestExplainingLeavesARunsFiguresAlone(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"users.jsonl": `{"id":"ada"}` + "\n",
		"rules.jsonl": `{"id":"all","when":"true"}` + "\n",
		"pipeline.yaml": `
inputs: {in: {file: "-"}}
tables: {users: {file: users.jsonl, key: id}, rules: {file: rules.jsonl, key: id}}
steps: [{join: {table: users, key: user, wait: 1h}}, {dedupe: {key: user, within: 1h}}, {rules: {table: rules}}]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := config.Load(filepath.Join(dir, "pipeline.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	stdin, input := io.Pipe()
	e, err := launch.New(p, launch.Options{Stdin: stdin, Stdout: io.Discard, Options: plan.Options{Log: slog.New(slog.DiscardHandler)}})
	if err != nil {
		t.Fatal(err)
	}
	run := e.Monitor()
	question := explain.Question{Event: []byte(`{"user":"ada"}`)}
	if _, err := run.Explain(t.Context(), question); !errors.Is(err, monitor.ErrLoading) {
		t.Errorf("before the run, the error is %v", err)
	}
	var summary *report.Summary
	var running errgroup.Group
	running.Go(func() (err error) {
		defer stdin.Close()
		summary, err = e.Run(t.Context())
		return err
	})
	_, _ = io.WriteString(input, `{"user":"ada"}`+"\n")
	testkit.Eventually(t, "readiness", run.Loaded)
	for _, event := range []string{`{"user":"ada"}`, `{"user":"Ada"}`} {
		x, err := run.Explain(t.Context(), explain.Question{Event: []byte(event)})
		if err != nil || !slices.Equal(x.Steps[3].Rules, []string{"all"}) {
			t.Errorf("the explanation is %+v, and the error %v", x, err)
		}
	}
	input.Close()
	if err := running.Wait(); err != nil {
		t.Fatal(err)
	}
	join := summary.Joins[0]
	rule := summary.RuleSets[0].Rules[0]
	if join.Hits != 1 || join.Misses+join.Waited != 0 || rule.Hits != 1 {
		t.Errorf("the figures are %+v and %+v", join, rule)
	}
}
