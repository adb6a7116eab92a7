package features_test

import (
	"bytes"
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
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/table/catalog"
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

	// These are read by open.
	finite *operator.Finite
	when   string
	// ledger, if set, puts the step between one that revises results and one that counts them.
	ledger *ledger
}

func newRig(t testing.TB, input, settings string) *rig {
	t.Helper()
	r := newClosedRig(t)
	r.open(input, settings)
	return r
}

func newClosedRig(t testing.TB) *rig {
	t.Helper()
	db, err := state.Open("state", state.Options{FS: vfs.NewMem()})
	r := &rig{t: t, db: db}
	r.must(err)
	t.Cleanup(func() { r.must(db.Close()) })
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
	env.Finite = r.finite
	var links []task.Link
	if r.ledger != nil {
		env.NewReviser()
		links = append(links, task.Link{Name: "changes", Step: changes{}})
	}
	link := task.Link{Name: "features", ID: "features"}
	if r.when != "" {
		link.When, err = env.Compile(r.when)
		r.must(err)
	}
	link.Step, err = features.New(link.Name, p.Steps[0].Features, env)
	r.must(err)
	if history := p.Steps[0].Features.History; history != nil {
		link.History, err = intake.New("history", history, env.Layout)
		r.must(err)
	}
	links = append(links, link)
	if r.ledger != nil {
		env.AskForRetractions()
		links = append(links, task.Link{Name: "ledger", Step: r.ledger})
	}
	reader, err := intake.New("in", &p.Inputs[0].Source, env.Layout)
	r.must(err)
	if r.store != nil {
		r.store.Close()
	}
	r.store, err = r.db.Task(0)
	r.must(err)
	r.task, err = task.Open(task.Config{
		Chain:      &task.Chain{Env: env, Links: links, Encoders: []task.Encoder{whole{}, whole{}}, ErrorOutput: 1},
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

// answer is an event that has come out.
type answer struct {
	ID       int
	Features json.RawMessage
}

// send returns the features of each event that comes out.
func (r *rig) send(rows ...row) (features []string) {
	for _, a := range r.answers(r.job(rows)) {
		features = append(features, string(a.Features))
	}
	return features
}

// end ends the input.
func (r *rig) end() []answer {
	j := r.job(nil)
	j.Final = true
	j.Status[0] = task.Ended
	return r.answers(j)
}

func (r *rig) answers(j *task.Job) (answers []answer) {
	r.task.Prepare(j)
	for more := true; more; {
		var err error
		more, err = r.task.Advance(j, now)
		r.must(err)
		for line := range bytes.Lines(j.Outputs[0].Data) {
			var a answer
			r.must(json.Unmarshal(line, &a))
			answers = append(answers, a)
		}
		j.ClearOutputs()
		if more {
			r.commit()
		}
	}
	return answers
}

func (r *rig) run(j *task.Job) {
	r.task.Prepare(j)
	for more := true; more; {
		var err error
		more, err = r.task.Advance(j, now)
		if more {
			j.ClearOutputs()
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

type whole struct{}

func (whole) Append(dst []byte, e *event.Event) ([]byte, error) {
	if string(event.Member(e.JSON(), "poison")) == "true" {
		return nil, errors.New("poison")
	}
	return append(e.AppendJSON(dst), '\n'), nil
}

// changes is a step that gives each event the change that its row asks for.
type changes struct{}

func (changes) Reshape(*scope.Scope) error { return nil }

func (changes) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		text := bytes.Clone(e.JSON())
		digit := &text[len(text)-2] // of the last field
		e.Change = event.Change(*digit - '0')
		*digit = '0' // a retraction has the text of its result
		if err := e.Load(text); err != nil {
			e.Fail(err)
		}
	}
}

// ledger is a step that counts the events which have come and not been retracted, by their text.
type ledger struct{ counts map[string]int }

func (*ledger) Reshape(*scope.Scope) error { return nil }

func (l *ledger) Apply(_ *catalog.Tables, events []*event.Event) {
	for _, e := range events {
		switch e.Change {
		case event.Insert:
			l.counts[string(e.JSON())]++
		case event.Retraction:
			l.counts[string(e.JSON())]--
		case event.Provisional:
		}
	}
}
