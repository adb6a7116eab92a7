package dedupe

import (
	"fmt"
	"log/slog"
	"testing"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// now is the wall clock, in 2027.
const now event.Time = 1_800_000_000e9

// rig is a task with one dedupe step, whose store outlives it.
type rig struct {
	t     *testing.T
	db    *state.DB
	store *state.Store
	step  *Step
	task  *task.Task

	records, bytes int // that the commits so far have sent to a changelog
}

func newRig(t *testing.T) *rig {
	t.Helper()
	db, err := state.Open(t.TempDir(), state.Options{})
	r := &rig{t: t, db: db}
	r.must(err)
	t.Cleanup(func() { r.must(db.Close()) })
	r.store, err = db.Task(0)
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) space() *state.Space { return r.store.Space("dedupe") }

// open starts from the last commit, with the input's late_limit and more settings for the step.
func (r *rig) open(lateLimit, settings string) {
	r.t.Helper()
	text := fmt.Appendf(nil, "inputs: {in: {file: in.jsonl, time: ts, time_format: unix, lateness: 0s, late_limit: %s}}\nsteps: [dedupe: {key: k, %s}]", lateLimit, settings)
	p, err := config.Parse(text, "pipeline.yaml")
	r.must(err)
	env := operator.NewEnv(p, report.NewWarner(slog.New(slog.DiscardHandler)))
	r.step = New("dedupe", p.Steps[0].Dedupe, env)
	link := task.Link{Name: "dedupe", ID: "dedupe", Step: r.step}
	reader, err := intake.New("in", &p.Inputs[0].Source, env.Layout)
	r.must(err)
	r.store.Close()
	r.store, err = r.db.Task(0)
	r.must(err)
	r.task, err = task.Open(task.Config{
		Chain:      &task.Chain{Env: env, Links: []task.Link{link}, Encoders: []task.Encoder{whole{}}, ErrorOutput: -1},
		Partitions: []task.Partition{{Intake: reader, Idle: p.Inputs[0].Idle}},
		Store:      r.store,
	})
	r.must(err)
}

func (r *rig) commit() {
	r.task.Flush()
	for key, value := range r.store.Changes() {
		r.records++
		r.bytes += len(key) + len(value)
	}
	r.must(r.store.Commit(false))
}

// arrival is an event, with its time in seconds.
type arrival struct{ key, at int }

// send returns how many events passed.
func (r *rig) send(arrivals ...arrival) (passed int) {
	r.t.Helper()
	passed, err := r.try(arrivals...)
	r.must(err)
	return passed
}

func (r *rig) try(arrivals ...arrival) (passed int, err error) {
	j := r.task.NewJob(0)
	j.Runs = []task.Run{{}}
	for _, a := range arrivals {
		text := fmt.Appendf(nil, `{"k":%d,"ts":%d}`, a.key, a.at)
		j.Chunk.Records = append(j.Chunk.Records, source.Record{JSON: text, Raw: text})
	}
	r.task.Prepare(j)
	for more := true; more && err == nil; {
		more, err = r.task.Advance(j, now)
		passed += int(j.Outputs[0].Events)
		j.ClearOutputs()
		if more {
			r.commit()
		}
	}
	return passed, err
}

func (r *rig) entries(kind state.EntryKind) (count int) {
	for range r.space().Entries(kind) {
		count++
	}
	return count
}

type whole struct{}

func (whole) Append(dst []byte, e *event.Event) ([]byte, error) { return e.AppendJSON(dst), nil }
