package launch_test

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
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
	if _, err := run.Explain(question); !errors.Is(err, monitor.ErrLoading) {
		t.Errorf("before the run, the error is %v", err)
	}
	go func() {
		defer input.Close()
		_, _ = io.WriteString(input, `{"user":"ada"}`+"\n")
		for !run.Ready() && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		for _, question.Event = range [][]byte{question.Event, []byte(`{"user":"Ada"}`)} {
			if x, err := run.Explain(question); err != nil || !slices.Equal(x.Steps[3].Rules, []string{"all"}) {
				t.Errorf("the explanation is %+v, and the error %v", x, err)
			}
		}
	}()
	summary, err := e.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if join, rule := summary.Joins[0], summary.RuleSets[0].Rules[0]; join.Hits != 1 || join.Misses+join.Waited != 0 || rule.Hits != 1 {
		t.Errorf("the figures are %+v and %+v", join, rule)
	}
}
