// Package stateadmin reads, edits, saves and checks the state of a pipeline outside any run.
package stateadmin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/driver"
	"example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// archiveMemoryBytes is the memory of each database that an Archive opens.
const archiveMemoryBytes = 48 * memory.MiB

// Options say whose state an Archive is.
type Options struct {
	plan.Options
	// StateDir may be "" for the pipeline's default.
	StateDir string
}

// Archive is the state of a pipeline, on either runner, outside any run. Each of
// its methods opens what it needs and closes it again.
type Archive struct {
	plan    *plan.Plan // nil if only a folder was named
	dir     string
	log     *slog.Logger
	closers cleanup.Stack
	// known is the pipeline's description and, once a folder is open, its last run's too.
	known plan.Description
}

// OpenArchive takes a pipeline, a StateDir, or both.
func OpenArchive(pipeline *config.Pipeline, options Options) (*Archive, error) {
	if pipeline == nil {
		return &Archive{dir: options.StateDir, log: options.Log}, nil
	}
	p, err := plan.Compile(pipeline, options.Options)
	if err != nil {
		return nil, err
	}
	dir := cmp.Or(options.StateDir, storage.DefaultDir(p))
	if dir == "" {
		return nil, p.Problemf("", "this pipeline keeps state only where --state says; give the --state DIR of its run")
	}
	return archiveOf(p, dir), nil
}

func archiveOf(p *plan.Plan, dir string) *Archive {
	return &Archive{plan: p, dir: dir, log: p.Log, known: p.Describe()}
}

func (a *Archive) opener() *connectors.Opener {
	return &connectors.Opener{Pipeline: a.plan.Pipeline, Log: a.log, Cleanup: &a.closers}
}

// use closes all that work has opened.
func (a *Archive) use(work func() error) error {
	err := errors.Join(work(), a.closers.Close())
	if a.plan == nil {
		return err
	}
	return a.plan.RedactError(err)
}

func (a *Archive) onKafka() bool { return a.plan != nil && a.plan.OnKafka() }

func (a *Archive) place() string {
	if a.onKafka() {
		return "group " + a.plan.Pipeline.Kafka.Group
	}
	return a.dir
}

func (a *Archive) openScratch() (*state.DB, error) {
	db, err := state.Open(storage.TemporaryDir(&a.closers), state.Options{MemoryBytes: archiveMemoryBytes, Scratch: true})
	if err == nil {
		a.closers.Push(db.Close)
	}
	return db, err
}

func (a *Archive) openScratchStore() (*state.Store, error) {
	db, err := a.openScratch()
	if err != nil {
		return nil, err
	}
	return db.Task(0)
}

func (a *Archive) openKafkaArchive(ctx context.Context) (*kafka.Archive, error) {
	cluster, inputs, err := a.opener().KafkaInputs(a.plan.Inputs)
	if err != nil {
		return nil, err
	}
	db, err := a.openScratch()
	if err != nil {
		return nil, err
	}
	instance, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	cfg := kafka.Config{
		Cluster: cluster, Chain: a.plan.Chain, Inputs: inputs, DB: db, Instance: instance,
		ChunkBytes: connectors.DefaultChunkBytes, CommitInterval: a.plan.Pipeline.CommitInterval, Log: a.log,
	}
	if err := a.wakeStaged(ctx, cfg); err != nil {
		return nil, err
	}
	cfg.Cuts, cfg.Topology = a.plan.Cuts(), a.plan.Topology()
	return kafka.OpenArchive(cfg)
}

// wakeStaged brings the plan into line with the stages that rules have been given.
func (a *Archive) wakeStaged(ctx context.Context, cfg kafka.Config) error {
	if a.plan.Standby() == nil {
		return nil
	}
	archive, err := kafka.OpenArchive(cfg)
	if err != nil {
		return err
	}
	stages, err := archive.Stages(ctx)
	for _, id := range stages {
		a.plan.Wake(id)
	}
	a.known = a.plan.Describe()
	return err
}

// read fails if there is no state. With whole, no event may be between stages.
func (a *Archive) read(ctx context.Context, whole bool) (contents *savepoint.Contents, err error) {
	if a.onKafka() {
		archive, err := a.openKafkaArchive(ctx)
		if err != nil {
			return nil, err
		}
		contents, err = archive.Read(ctx, whole)
		if err == nil && contents.Progress == nil {
			err = fmt.Errorf("Kafka has no state for %s; check the pipeline's name and kafka.group", a.place()) //nolint:staticcheck // Kafka is a name.
		}
		return contents, err
	}
	s, err := a.openFolder(ctx, false)
	if err != nil {
		return nil, err
	}
	if whole {
		if err := driver.CheckDelivered(s.Store); err != nil {
			return nil, err
		}
	}
	contents = &savepoint.Contents{Stores: []*state.Store{s.Store}}
	contents.Progress, err = local.SavedProgress(s.Store)
	return contents, err
}

// openFolder opens the local runner's state. If that is a copy of a changelog, it
// is brought up to date first.
func (a *Archive) openFolder(ctx context.Context, write bool) (*storage.Storage, error) {
	maker, _ := storage.RunnerOf(a.dir) // opening the store reports a folder that cannot be read
	if a.plan == nil && maker == "kafka" {
		return nil, a.needsPipeline()
	}
	s := &storage.Storage{Dir: a.dir, Durable: true}
	publishes := a.plan != nil && connectors.AnyOutput(a.plan.Pipeline, func(t connectors.OutputTraits) bool { return t.Topic })
	writable := write || publishes
	if err := a.openStore(s, writable); err != nil {
		return nil, err
	}
	if publishes || journal.Mirrors(s.Store) {
		if err := a.catchUp(ctx, s, writable); err != nil {
			return nil, err
		}
	}
	a.known = a.known.Recall(s.Store)
	return s, storage.RequireWhole(a.dir, s.Store)
}

// catchUp brings a store up to date with its changelog, and has its commits go there.
func (a *Archive) catchUp(ctx context.Context, s *storage.Storage, writable bool) error {
	if a.plan == nil {
		return a.needsPipeline()
	}
	if !writable {
		if err := errors.Join(s.DB.Close(), a.openStore(s, true)); err != nil {
			return err
		}
	}
	opener := a.opener()
	opener.StateOnly = true
	outputs, err := opener.Outputs(ctx, a.plan.Chain.Records)
	if err != nil {
		return err
	}
	return s.OpenPublisher(ctx, a.plan, outputs, &a.closers)
}

func (a *Archive) needsPipeline() error {
	return fmt.Errorf("%s is only a copy of state that Kafka holds; name the pipeline's file too", a.dir)
}

func (a *Archive) openStore(s *storage.Storage, write bool) (err error) {
	if write {
		s.DB, err = state.Open(a.dir, state.Options{MemoryBytes: archiveMemoryBytes})
	} else {
		s.DB, err = state.OpenReadOnly(a.dir)
	}
	if errors.Is(err, state.ErrLocked) {
		return fmt.Errorf("the state in %s is in use by a run; stop that run first", a.dir)
	} else if err != nil {
		return err
	}
	a.closers.Push(s.DB.Close)
	s.Store, err = s.DB.Task(0)
	if err == nil && a.plan != nil {
		err = storage.CheckRunner(a.plan, a.dir, s.Store)
	}
	return err
}

// edit hands every task to change. State that has never run starts from progress,
// unless that is nil, and is reported as fresh.
func (a *Archive) edit(ctx context.Context, progress *savepoint.Progress, change func(savepoint.Task) error) (fresh bool, err error) {
	if a.onKafka() {
		archive, err := a.openKafkaArchive(ctx)
		if err != nil {
			return false, err
		}
		return archive.Edit(ctx, progress, change)
	}
	s, err := a.openFolder(ctx, true)
	if err != nil {
		return false, err
	}
	t := a.taskOf(ctx, s)
	if err := change(t); err != nil {
		return false, err
	}
	fresh = !local.HasCheckpoint(s.Store)
	if fresh && progress != nil {
		err = local.StartFrom(s.Store, progress)
	}
	a.known.SaveTo(s.Store)
	if err := cmp.Or(err, storage.Claim(a.dir, "local")); err != nil {
		return false, err
	}
	return fresh, t.Commit()
}

// taskOf returns a task that also runs the steps which the pipeline, if any, no longer has.
func (a *Archive) taskOf(ctx context.Context, s *storage.Storage) savepoint.Task {
	t := savepoint.Task{Store: s.Store, Steps: map[string]operator.Stateful{}, Layout: new(event.Layout), Commit: func() error { return s.Store.Commit(true) }}
	if a.plan != nil {
		t = s.Task(ctx, a.plan.Chain)
	}
	for _, id := range slices.Concat(a.known.Steps.IDs(), s.Store.Spaces()) {
		if _, runs := t.Steps[id]; !runs {
			t.Steps[id] = nil
		}
	}
	return t
}
