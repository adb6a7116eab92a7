package simulation

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/run/exchange"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
	"example.com/garnish/step"
)

var epoch = event.TimeOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

// cluster is all that one run has: the pipeline, its instances, and what outlives them.
type cluster struct {
	t      *testing.T
	random *rand.Rand
	now    event.Time
	layout
	faults

	plan      *plan.Plan
	inputs    [][]*partition // by input and number
	rows      []*sandbox.Log // by table
	tables    load.Set
	stages    [][]*taskState
	outputs   []output
	instances []*instance
	sessions  []*session
	abandoned []*state.DB // of crashed instances, to be closed once no call is using them
}

// layout is how a run is spread, and how much it does at a time.
type layout struct {
	local        bool
	partitions   int
	taskLimit    int // of the first stage
	tasks        int
	standbys     int
	fetchRecords int
	commitBytes  int64
	stateBytes   int64
	bufferBytes  int
	bundleBytes  int
}

// taskState is what a task keeps wherever it runs.
type taskState struct {
	id          int
	stage       *exchange.Stage
	number      int32
	inputs      []input
	coordinator coordinator
	changelog   partition
	owner       *instance
}

func (t *taskState) String() string { return fmt.Sprintf("task %d.%d", t.stage.Index, t.number) }

type input struct {
	task.Partition
	log *partition
}

// output is a sink if its name says so, and otherwise a topic or a file.
type output struct {
	name string
	log  *partition
	db   *database
}

type instance struct {
	number  int
	disk    *vfs.MemFS
	db      *state.DB
	version *version
}

// version is the pipeline as an instance has it. All have the same stages.
type version struct {
	plan   *plan.Plan
	stages []*exchange.Stage
}

func (i *instance) String() string { return fmt.Sprint("instance ", i.number) }

type jsonLines struct{}

func (jsonLines) Append(dst []byte, e *event.Event) ([]byte, error) {
	return append(append(dst, e.JSON()...), '\n'), nil
}

func newCluster(t *testing.T, random *rand.Rand, pipeline string) *cluster {
	c := &cluster{t: t, random: random, now: epoch}
	c.layout = layout{
		local:        random.IntN(5) == 0,
		partitions:   1 + random.IntN(4),
		taskLimit:    1 + random.IntN(4),
		tasks:        1 + random.IntN(3),
		standbys:     random.IntN(3),
		fetchRecords: 8 << random.IntN(5),
		bufferBytes:  256 << random.IntN(10),
		bundleBytes:  64 << random.IntN(7),
		commitBytes:  512 << random.IntN(12),
		stateBytes:   32 << 10 << random.IntN(6),
	}
	c.note("%+v", c.layout)
	first := c.newVersion(pipeline)
	c.plan = first.plan
	c.openOutputs()
	c.openTables()
	c.makeTasks(first)
	t.Cleanup(c.close)
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) newVersion(pipeline string) *version {
	parsed, err := config.Parse([]byte("kafka: {brokers: [broker:9092], group: simulation}\n"+pipeline), "simulation.yaml")
	c.must(err)
	p, err := plan.CompileLocal(parsed, plan.Options{Steps: []step.Definition{totalsInGo}, Log: slog.New(slog.DiscardHandler)})
	c.must(err)
	p.Chain.Encoders = slices.Repeat([]task.Encoder{jsonLines{}}, len(p.Pipeline.Outputs))
	cuts, firstTasks := p.Cuts(), min(c.partitions, c.taskLimit)
	if c.local {
		cuts, firstTasks = nil, 1
	}
	stages := exchange.Split(p.Chain, cuts)
	for _, stage := range stages {
		stage.Topic = fmt.Sprint("stage ", stage.Index)
		stage.Tasks = int32(c.tasks)
		stage.BundleBytes = c.bundleBytes
	}
	stages[0].Tasks = int32(firstTasks)
	return &version{plan: p, stages: stages}
}

func (c *cluster) openOutputs() {
	for _, settings := range c.plan.Pipeline.Outputs {
		to := output{name: settings.Name, log: new(partition)}
		if strings.HasSuffix(to.name, "_sink") {
			to.db = new(database)
		}
		c.outputs = append(c.outputs, to)
	}
}

type noBadRows struct{}

func (noBadRows) Reject(_ string, _ int64, bad intake.Rejection) error { return bad.Err }
func (noBadRows) Commit() error                                        { return nil }

func (c *cluster) openTables() {
	env := c.plan.Chain.Env
	for _, use := range env.Tables {
		rows := &sandbox.Log{Origin: use.Spec.Name}
		storage := table.Config{Clock: func() event.Time { return c.now }}
		feed, err := load.NewLog(load.Config{Use: use, Source: rows, Storage: storage, Workers: 1, Log: c.plan.Log, Warner: env.Warner}, noBadRows{})
		c.must(err)
		c.rows = append(c.rows, rows)
		c.tables = append(c.tables, feed)
	}
	c.must(c.tables.Load(c.t.Context(), wait.Forever, 1))
}

func (c *cluster) putRow(table int, row []byte) {
	c.rows[table].Append(source.Record{JSON: row, Raw: row, Message: &event.Message{Timestamp: c.now}})
	c.must(c.tables.Load(c.t.Context(), wait.Forever, 1))
}

func (c *cluster) makeTasks(v *version) {
	instances := 2 + c.random.IntN(2)
	if c.local {
		instances = 1
	}
	for number := range instances {
		c.instances = append(c.instances, &instance{number: number, disk: vfs.NewCrashableMem(), version: v})
	}
	for _, stage := range v.stages {
		var tasks []*taskState
		for number := range stage.Tasks {
			t := &taskState{id: stage.Index*100 + int(number), stage: stage, number: number, owner: pick(c.random, c.instances)}
			if stage.Previous != nil {
				t.inputs = []input{{stage.Partition(), new(partition)}}
			}
			tasks = append(tasks, t)
		}
		c.stages = append(c.stages, tasks)
	}
	for _, in := range c.plan.Inputs {
		var logs []*partition
		for number := range c.partitions {
			logs = append(logs, new(partition))
			in.Name = fmt.Sprint(in.Intake.Name, " ", number)
			reader := c.stages[0][number%len(c.stages[0])]
			reader.inputs = append(reader.inputs, input{in, logs[number]})
		}
		c.inputs = append(c.inputs, logs)
	}
}

func (c *cluster) newJournal(s *session) journal {
	if c.local {
		return newFolder(s)
	}
	return newChangelog(s)
}

func (c *cluster) sinksOf(s *session) map[int]connector.Sink {
	sinks := map[int]connector.Sink{}
	for number, to := range c.outputs {
		if to.db != nil {
			sinks[number] = sink{to.db, s}
		}
	}
	return sinks
}

// results returns what a reader of an output can see.
func (c *cluster) results(name string) []string {
	to := c.outputs[slices.IndexFunc(c.outputs, func(o output) bool { return o.name == name })]
	if to.db != nil {
		return to.db.rows
	}
	return to.log.values()
}

// step starts the tasks that their owners are not running, and has one session work.
func (c *cluster) step() {
	for _, t := range slices.Concat(c.stages...) {
		if s := c.sessionOf(t, t.owner); s == nil {
			c.boot(t.owner)
			c.sessions = append(c.sessions, &session{cluster: c, task: t, instance: t.owner})
		} else if s.following {
			c.note("%s takes over", s)
			s.following = false
		}
	}
	s := pick(c.random, slices.DeleteFunc(slices.Clone(c.sessions), func(s *session) bool { return s.following }))
	if s.inCall || c.now < s.pausedUntil {
		return
	}
	if s.task.owner != s.instance && (s.driver == nil || c.random.IntN(20) == 0) {
		c.drop(s) // it has heard that the task is gone
		return
	}
	c.call(s, s.work)
}

func (c *cluster) boot(i *instance) {
	if i.db == nil {
		var err error
		i.db, err = state.Open("state", state.Options{FS: faultyDisk{i.disk, c, i}, MemoryBytes: c.stateBytes})
		c.must(err)
	}
}

// call ends a session that meets a fault, and the test at any other error.
func (c *cluster) call(s *session, work func() error) {
	s.inCall = true
	err := work()
	s.inCall = false
	if err == nil {
		return
	}
	c.note("%s ends: %v", s, err)
	if !errors.Is(err, errFenced) && !errors.Is(err, errFault) {
		c.t.Fatalf("%s: %v", s, err)
	}
	c.drop(s)
}

func (c *cluster) drop(s *session) {
	c.sessions = slices.DeleteFunc(c.sessions, func(other *session) bool { return other == s })
	if s.store != nil && !s.dead {
		s.store.Close()
	}
}

func (c *cluster) closeAbandoned() {
	for _, db := range c.abandoned {
		c.must(db.Close())
	}
	c.abandoned = nil
}

func (c *cluster) close() {
	for _, i := range c.instances {
		c.crash(i)
	}
	c.closeAbandoned()
	c.must(c.tables.Close())
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
