package launch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/testkit"
)

// folder is a pipeline's directory.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) add(name, text string) {
	f.Helper()
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) engine(text string, untilEnd bool) *launch.Job {
	f.Helper()
	if !strings.Contains(text, "outputs:") {
		text += "\noutputs: {out: {file: out.jsonl}}"
	}
	pipeline, err := config.Parse([]byte(text), filepath.Join(f.dir, "pipeline.yaml"))
	if err != nil {
		f.Fatal(err)
	}
	e, err := launch.New(pipeline, launch.Options{UntilEnd: untilEnd, Options: plan.Options{Log: slog.New(slog.DiscardHandler)}})
	if err != nil {
		f.Fatal(err)
	}
	return e
}

func (f folder) run(text string) (*report.Summary, error) {
	return f.engine(text, true).Run(f.Context())
}

func isRefusal(err error, hint string) bool {
	problems, ok := errors.AsType[config.Problems](err)
	return ok && strings.Contains(problems.Error(), hint)
}

func TestARareFieldIsNoTypo(t *testing.T) {
	common := strings.Repeat(`{"id":1,"tag":"a"}`+"\n", 20_000)
	for name, c := range map[string]struct {
		files    map[string]string
		pipeline string
	}{
		"late in a file": {
			map[string]string{"in.jsonl": common + `{"tags":"b"}`},
			"inputs: {in: {file: in.jsonl, where: tags != 'c'}}\nsteps: [filter: tags == 'b']",
		},
		"in a later file's header": {
			map[string]string{"1.csv": "id,tag\n" + strings.Repeat("1,a\n", 200_000), "2.csv": "id,tag,colour\n1,a,red\n"},
			"inputs: {in: {file: '*.csv'}}\nsteps: [filter: colour == 'red']",
		},
		"late in a table": {
			map[string]string{"in.jsonl": `{"k":2}`, "t.jsonl": distinctRows(5000) + `{"id":2,"tags":"b"}`},
			"inputs: {in: {file: in.jsonl}}\ntables: {t: {file: t.jsonl, key: id}}\nsteps: [join: {table: t, key: k}, filter: t.tags == 'b']",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			for name, text := range c.files {
				f.add(name, text)
			}
			summary, err := f.run(c.pipeline)
			if err != nil {
				t.Fatal(err)
			}
			if summary.Outputs[0].Events != 1 || summary.NeverSeen != nil {
				t.Errorf("got %+v, never seen %+v", summary.Outputs, summary.NeverSeen)
			}
		})
	}
}

func distinctRows(count int) string {
	var rows strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, `{"tag":"a","id":"x%d"}`+"\n", i)
	}
	return rows.String()
}

func TestOnlyAnEditIsRefusedAtARestart(t *testing.T) {
	const pipeline = "inputs: {in: {file: in.jsonl, follow: true}}\nsteps: [filter: tags == 'b']"
	f := newFolder(t)
	f.add("in.jsonl", "")
	if _, err := f.run(pipeline); err != nil {
		t.Fatal(err)
	}
	f.add("in.jsonl", `{"tag":"a"}`+"\n")
	if _, err := f.run(strings.Replace(pipeline, "tags", "Tag", 1)); !isRefusal(err, `did you mean "tag"`) {
		t.Fatalf("the edit: got %v", err)
	}
	summary, err := f.run(pipeline)
	if err != nil {
		t.Fatal(err)
	}
	if seen := summary.NeverSeen; len(seen) != 1 || seen[0].Name != "tags" || seen[0].Near != "tag" {
		t.Errorf("never seen: %+v", seen)
	}
}

func TestAChangedRuleWithATypoIsRefused(t *testing.T) {
	f := newFolder(t)
	f.add("in.jsonl", "")
	f.add("rules.jsonl", `{"id":"big","when":"amount > 100"}`+"\n")
	e := f.engine(`
inputs: {in: {file: in.jsonl, follow: true}}
tables: {rules: {file: rules.jsonl, follow: true, key: id}}
steps: [rules: {table: rules}]`, false)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	run := e.Monitor()
	go func() {
		_, err := e.Run(ctx)
		done <- err
	}()
	defer func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	}()
	await := func(what string, holds func(report.RuleSet) bool) {
		testkit.Eventually(t, what, func() bool {
			summary := run.Status(t.Context()).Summary
			return summary != nil && holds(summary.RuleSets[0])
		})
	}

	f.add("in.jsonl", `{"amount":500}`+"\n")
	await("the first event", func(set report.RuleSet) bool { return set.Matched == 1 })
	f.add("rules.jsonl", `{"id":"big","when":"amout > 200"}`+"\n"+`{"id":"rare","when":"coupon == 'x'"}`+"\n")
	await("the refusal", func(set report.RuleSet) bool {
		return strings.Contains(set.LastRefusal, `did you mean "amount"`) && len(set.Rules) == 2
	})
	f.add("in.jsonl", `{"amount":150}`+"\n")
	await("the old rule", func(set report.RuleSet) bool { return set.Matched == 2 })
	if seen := run.Status(t.Context()).Summary.NeverSeen; len(seen) != 1 || seen[0].Name != "coupon" {
		t.Errorf("never seen: %+v", seen)
	}
}

func TestNamesAreCheckedOnTheKafkaRunner(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	kafka := testkit.KafkaAt(t, cluster.ListenAddrs()...)
	in, out := kafka.Topic("in", 1), kafka.Topic("out", 1)
	kafka.Produce(in, testkit.Record(0, "", `{"amount":5}`))
	run := func(filter string) (*report.Summary, error) {
		text := fmt.Sprintf("runner: kafka\nkafka: {brokers: [%q], group: names}\ninputs: {in: {topic: %s}}\nsteps: [filter: %s]\noutputs: {out: {topic: %s, key: card}}",
			kafka.Brokers[0], in, filter, out)
		return newFolder(t).run(text)
	}

	if _, err := run("amout > 1"); !isRefusal(err, `did you mean "amount"`) {
		t.Fatalf("got %v", err)
	}
	summary, err := run("coupon != 'x'")
	if err != nil {
		t.Fatal(err)
	}
	if seen := summary.NeverSeen; len(seen) != 2 || seen[0].Name != "coupon" || seen[1].Name != "card" {
		t.Errorf("never seen: %+v", seen)
	}
}
