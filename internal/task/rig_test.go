package task_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/edit"
	"example.com/garnish/internal/steps/join"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// start is the wall time at which every test begins.
var start = event.TimeOf(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))

// setup is the parts of a pipeline, as YAML, that tests vary. The input's time
// is ts, in milliseconds. The table is t, with the key id.
type setup struct {
	input, table, steps, top string
	finite                   bool
	partitions               int
	extra                    operator.Step // follows the steps
}

// rig is a runner with no goroutines: one task, a real table and a real store.
type rig struct {
	testing.TB
	setup   setup
	disk    *vfs.MemFS
	dir     string // if set, the store is on the real disk
	db      *state.DB
	store   *state.Store
	table   *table.Table
	task    *task.Task
	job     *task.Job
	log     bytes.Buffer
	hurries int

	now, current event.Time
	partition    int // of the next records
	status       []task.Status
	line         int64
	final        bool
}

type jsonLines struct{}

func (jsonLines) Append(dst []byte, e *event.Event) ([]byte, error) {
	return append(e.AppendJSON(dst), '\n'), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(tb testing.TB, s setup) *rig {
	r := &rig{TB: tb, setup: s, disk: vfs.NewCrashableMem(), now: start, current: start}
	if _, ok := tb.(*testing.B); ok {
		r.dir = tb.TempDir()
	}
	r.open()
	tb.Cleanup(func() {
		r.db.Close()
		r.table.Close()
	})
	return r
}

func (r *rig) check(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r *rig) compile() *task.Chain {
	s := r.setup
	p, err := config.Parse(fmt.Appendf(nil, `
inputs: {in: {file: in.jsonl, follow: %t, time: ts, time_format: unix_ms, %s}}
tables: {t: {file: t.jsonl, key: id, %s}}
steps: [%s]
%s`, !s.finite, s.input, s.table, s.steps, s.top), "test.yaml")
	r.check(err)
	env := operator.NewEnv(p, report.NewWarner(slog.New(slog.NewTextHandler(&r.log, nil))))
	chain := &task.Chain{Env: env, ErrorOutput: env.Output(p.OnError)}
	if p.OnError == "" {
		chain.ErrorOutput = -1
	}
	for range p.Outputs {
		chain.Encoders = append(chain.Encoders, jsonLines{})
	}
	for i, cfg := range p.Steps {
		link := task.Link{Name: fmt.Sprint("step ", i+1), ID: fmt.Sprint(i)}
		if cfg.Join != nil {
			link.Step = join.New(link.Name, cfg.Join, env)
		} else {
			link.Step = edit.NewExplode(link.Name, env.Layout.Path(cfg.Explode))
		}
		if cfg.When != "" {
			link.When = must(env.Compile(cfg.When))
		}
		chain.Links = append(chain.Links, link)
	}
	if s.extra != nil {
		chain.Links = append(chain.Links, task.Link{Step: s.extra, Name: "extra", ID: "extra"})
	}
	return chain
}

// open starts a run. The table outlives it, as its source would.
func (r *rig) open() {
	chain := r.compile()
	if use := chain.Env.Tables[0]; r.table == nil {
		r.table = must(table.Open(table.Config{
			Name: "t", Key: use.Spec.Key, Versioned: use.Spec.Time != "", Retain: use.Spec.Retain, Indexes: use.Indexes,
		}))
	}
	if r.dir == "" {
		r.db = must(state.Open("state", state.Options{FS: r.disk}))
	} else {
		r.db = must(state.Open(r.dir, state.Options{MemoryBytes: 64 << 20}))
	}
	r.store = must(r.db.Task(0))
	input := &chain.Env.Pipeline.Inputs[0]
	partition := task.Partition{Intake: must(intake.New(input.Name, &input.Source, chain.Env.Layout)), Lateness: config.Lateness(chain.Env.Pipeline, input), Idle: input.Idle}
	r.status = make([]task.Status, max(r.setup.partitions, 1))
	r.task = must(task.Open(task.Config{
		Chain: chain, Partitions: slices.Repeat([]task.Partition{partition}, len(r.status)), Store: r.store, Hurry: func(int) { r.hurries++ },
	}))
	r.job = r.task.NewJob(0)
}

func (r *rig) commit(sync bool) {
	r.task.Flush()
	r.check(r.store.Commit(sync))
}

// crash loses the run, and as many of the unsynced writes as rng decides.
func (r *rig) crash(rng *rand.Rand) {
	var config vfs.CrashCloneCfg
	if rng != nil {
		config = vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * rng.IntN(3), RNG: rand.New(rand.NewPCG(rng.Uint64(), 0))}
	}
	r.disk = r.disk.CrashClone(config)
	r.db.Close()
	r.open()
}

// put writes rows. One with "gone" is a delete, and "ts" is its time.
func (r *rig) put(texts ...string) {
	rows := make([]table.Row, len(texts))
	for i, text := range texts {
		row := &rows[i]
		row.JSON = []byte(text)
		row.Key, _ = event.AppendKey(nil, event.Member(row.JSON, "id"), 0)
		row.Deleted, row.Time = event.Member(row.JSON, "gone") != nil, timeIn(row.JSON)
	}
	w := r.table.Update()
	r.check(w.Put(rows))
	must(w.Commit(nil))
}

var milliseconds = must(eventtime.NewParser("unix_ms", nil))

func timeIn(object []byte) event.Time {
	if ts := event.Member(object, "ts"); ts != nil {
		return must(milliseconds.Parse(ts))
	}
	return 0
}

// pass moves the wall clock, and probes the table then.
func (r *rig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	r.current = r.now
}

func (r *rig) prepare(records ...string) {
	j := r.job
	j.Reset()
	j.Runs = append(j.Runs, task.Run{Partition: r.partition, Start: source.Position{Origin: "in.jsonl"}})
	for _, text := range records {
		r.line++
		j.Chunk.Records = append(j.Chunk.Records, source.Record{JSON: j.Chunk.Arena.Keep(append(j.Chunk.Arena.Tail(), text...)), Line: r.line, EndLine: r.line, End: r.line})
	}
	j.Tables.Views[0], j.Tables.CurrentAsOf[0], j.Final = r.table.View(), r.current, r.final
	for i, status := range r.status {
		j.Status[i] = status
		if status == task.CaughtUp {
			j.CaughtUp[i] = r.now
		}
	}
	r.task.Prepare(j)
}

// advance returns what the job has for its outputs, taken in their order.
func (r *rig) advance() (lines []string, more bool, err error) {
	more, err = r.task.Advance(r.job, r.now)
	for _, output := range r.job.Outputs {
		for line := range strings.Lines(string(output.Data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	r.job.ClearOutputs()
	return lines, more, err
}

// try runs one job to its end.
func (r *rig) try(records ...string) (all []string, err error) {
	r.prepare(records...)
	for {
		lines, more, err := r.advance()
		all = append(all, lines...)
		if !more {
			return all, err
		}
		if r.store.Full() {
			r.commit(true)
		}
	}
}

func (r *rig) feed(records ...string) []string {
	r.Helper()
	lines, err := r.try(records...)
	r.check(err)
	return lines
}

// expect compares lines with want, in which each event is its field n, then its
// row's field v or the reason for its miss, or else the step that failed it.
func (r *rig) expect(lines []string, want string) {
	r.Helper()
	var got []string
	for _, line := range lines {
		var parts []string
		for _, path := range []string{"n", "t.v", "_miss.t", "step"} {
			if value := event.ParsePath(path).In([]byte(line)); value != nil {
				parts = append(parts, string(event.Text(value)))
			}
		}
		got = append(got, strings.Join(parts, ":"))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("got %q, want %q, from\n%s", strings.Join(got, " "), want, strings.Join(lines, "\n"))
	}
}

func (r *rig) expectError(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// ev is event n, with the key k, at ts milliseconds.
func ev(n int, k string, ts int64) string { return fmt.Sprintf(`{"n":%d,"k":%q,"ts":%d}`, n, k, ts) }
