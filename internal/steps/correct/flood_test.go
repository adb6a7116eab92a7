package correct_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// rig runs one task job by job, with less memory than its events take.
type rig struct {
	t     *testing.T
	plan  *plan.Plan
	store *state.Store
	task  *task.Task
	table *table.Table
	job   *task.Job
}

type jsonLines struct{}

func (jsonLines) Append(dst []byte, e *event.Event) ([]byte, error) {
	return append(e.AppendJSON(dst), '\n'), nil
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t *testing.T, join string) *rig {
	r := &rig{t: t}
	pipeline, err := config.Parse([]byte(`
inputs: {in: {file: in.jsonl, follow: true, correct: {id: id, for: 7d}}}
tables: {t: {file: t.jsonl, follow: true, key: k}}
steps: [join: {table: t, key: k, `+join+`}]`), "pipeline.yaml")
	r.must(err)
	r.plan, err = plan.Compile(pipeline, plan.Options{Log: slog.New(slog.DiscardHandler)})
	r.must(err)
	r.plan.Chain.Encoders = []task.Encoder{jsonLines{}}
	r.table, err = table.Open(table.Config{Name: "t", Key: []string{"k"}, Indexes: r.plan.Chain.Env.Tables[0].Indexes})
	r.must(err)
	db, err := state.Open(t.TempDir(), state.Options{MemoryBytes: 2 << 20, Scratch: true})
	r.must(err)
	t.Cleanup(func() {
		r.must(db.Close())
		r.must(r.table.Close())
	})
	r.store, err = db.Task(0)
	r.must(err)
	r.task, err = task.Open(task.Config{Chain: r.plan.Chain, Partitions: r.plan.Inputs, Store: r.store})
	r.must(err)
	r.job = r.task.NewJob(1 << 20)
	return r
}

func (r *rig) put(key string, value int) {
	w := r.table.Update()
	r.must(w.Put([]table.Row{{Key: []byte(key), JSON: fmt.Appendf(nil, `{"k":%q,"v":%d}`, key, value)}}))
	_, err := w.Commit(nil)
	r.must(err)
}

// run takes the task through one job, and returns what has come out.
func (r *rig) run(events ...string) (output []byte) {
	j := r.job
	j.Reset()
	j.Tables.Views[0] = r.table.View()
	for _, text := range events {
		j.Chunk.Records = append(j.Chunk.Records, source.Record{JSON: []byte(text)})
	}
	if events != nil {
		j.Runs = append(j.Runs, task.Run{})
	}
	r.task.Prepare(j)
	for more := true; more; {
		var err error
		more, err = r.task.Advance(j, 1)
		r.must(err)
		output = append(output, j.Outputs[0].Data...)
		j.ClearOutputs()
		r.must(r.store.Commit(false))
	}
	return output
}

func (r *rig) send(count int, key func(id int) string) {
	events := make([]string, count)
	for id := range events {
		events[id] = fmt.Sprintf(`{"id":%d,"k":%q}`, id, key(id))
	}
	r.run(events...)
}

func (r *rig) count(name string) int64 {
	var summary report.Summary
	r.plan.Chain.Links[0].Step.(operator.Reporter).Report(&summary)
	return summary.Steps[0].Counts[name]
}

func TestAFloodOfCorrectionsHoldsNothingUp(t *testing.T) {
	const flood = 20_000
	r := newRig(t, "")
	r.put("hot", 1)
	r.send(flood, func(int) string { return "hot" })
	r.run(`{"id":"lonely","k":"cold"}`)
	r.put("hot", 2)
	r.put("cold", 2)
	first := r.run(`{"id":"new","k":"hot"}`)
	if !bytes.HasPrefix(first, []byte(`{"id":"new"`)) || !bytes.Contains(first, []byte("lonely")) || r.count("revised") > flood/10 {
		t.Fatalf("the first job made %d revisions, and starts with %.200s", r.count("revised"), first)
	}
	r.put("hot", 3) // behind the scan, too
	latest := 0
	for output := r.run(); len(output) > 0; output = r.run() {
		latest += bytes.Count(output, []byte(`"v":3`))
	}
	if latest != flood+1 || r.count("unchanged") != 0 {
		t.Errorf("%d events have the last row, and %d went through the steps for nothing", latest, r.count("unchanged"))
	}
}

// One job's allowance does not reach through the whole index, so a change that is
// seen through in one has not gone that way.
func TestAChangeCostsWhatItAffects(t *testing.T) {
	const kept = 20_000
	for join, row := range map[string]string{"": "10.0.78.31", "match: cidr": "10.0.78.31/32"} {
		r := newRig(t, join)
		r.send(kept, func(id int) string { return fmt.Sprintf("10.0.%d.%d", id/256, id%256) })
		r.put(row, 1)
		if got := r.run(`{"id":"new"}`); bytes.Count(got, []byte(`"_revision":1`)) != 1 {
			t.Errorf("with {%s}, got %s", join, got)
		}
	}
}
