package features_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// now is the wall clock, in 2027.
const now event.Time = 1_800_000_000e9

// rig is a task with one features step, whose store outlives it.
type rig struct {
	t     testing.TB
	db    *state.DB
	store *state.Store
	task  *task.Task
	log   strings.Builder
}

func newRig(t testing.TB, input, settings string) *rig {
	t.Helper()
	db, err := state.Open("state", state.Options{FS: vfs.NewMem(), Scratch: true})
	r := &rig{t: t, db: db}
	r.must(err)
	t.Cleanup(func() { r.must(db.Close()) })
	r.open(input, settings)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// open starts from the last commit, with more settings for the input and the step.
func (r *rig) open(input, settings string) {
	r.t.Helper()
	p, err := config.Parse(fmt.Appendf(nil, "inputs: {in: {file: in.jsonl, time: ts, time_format: unix, %s}}\nsteps: [features: {key: key, %s}]", input, settings), "pipeline.yaml")
	r.must(err)
	env := operator.NewEnv(p, report.NewWarner(slog.New(slog.NewTextHandler(&r.log, nil))))
	link := task.Link{Name: "features", ID: "features"}
	link.Step, err = features.New(link.Name, p.Steps[0].Features, env)
	r.must(err)
	if history := p.Steps[0].Features.History; history != nil {
		link.History, err = intake.New("history", history, env.Layout)
		r.must(err)
	}
	reader, err := intake.New("in", &p.Inputs[0].Source, env.Layout)
	r.must(err)
	if r.store != nil {
		r.store.Close()
	}
	r.store, err = r.db.Task(0)
	r.must(err)
	r.task, err = task.Open(task.Config{
		Chain:      &task.Chain{Env: env, Links: []task.Link{link}, Encoders: []task.Encoder{featuresOnly{}, featuresOnly{}}, ErrorOutput: 1},
		Partitions: []task.Partition{{Intake: reader, Lateness: config.Lateness(p, &p.Inputs[0]), Idle: p.Inputs[0].Idle}},
		Store:      r.store,
	})
	r.must(err)
}

func (r *rig) commit() {
	r.task.Flush()
	r.must(r.store.Commit(false))
}

func (r *rig) job(rows []row) *task.Job {
	j := r.task.NewJob(0)
	j.Runs = []task.Run{{}}
	for _, row := range rows {
		text, err := json.Marshal(row)
		r.must(err)
		j.Chunk.Records = append(j.Chunk.Records, source.Record{JSON: text, Raw: text})
	}
	return j
}

// load reports whether the history was needed. Unless it is whole, it is not ended.
func (r *rig) load(rows []row, whole bool) (needed bool) {
	for _, h := range r.task.Histories() {
		j := r.job(rows)
		r.must(h.Begin(now))
		h.Prepare(j)
		r.must(h.Add(j))
		if whole {
			h.End()
		}
		needed = true
	}
	r.commit()
	return needed
}

// send returns the features of each event that did not fail.
func (r *rig) send(rows ...row) []string {
	j := r.job(rows)
	r.run(j)
	return strings.Fields(string(j.Outputs[0].Data))
}

func (r *rig) run(j *task.Job) {
	r.task.Prepare(j)
	for more := true; more; {
		var err error
		more, err = r.task.Advance(j, now)
		if more {
			r.commit()
		}
		r.must(err)
	}
}

// piecesOfA counts what the store holds of the key "a".
func (r *rig) piecesOfA() (count int) {
	for range r.store.Space("features").Pieces([]byte("a"), nil) {
		count++
	}
	return count
}

type featuresOnly struct{}

func (featuresOnly) Append(dst []byte, e *event.Event) ([]byte, error) {
	if string(event.Member(e.JSON(), "poison")) == "true" {
		return nil, errors.New("poison")
	}
	return append(append(dst, event.Member(e.JSON(), "features")...), '\n'), nil
}
