package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// archiveMemoryBytes is the memory of each database that an Archive opens.
const archiveMemoryBytes = 48 * memory.MiB

// Archive is the state of a pipeline, on either runner, outside any run. Each of
// its methods opens what it needs and closes it again.
type Archive struct {
	// engine has neither pipeline nor chain if only a folder was named.
	engine *Engine
	dir    string
	description
}

// OpenArchive takes a pipeline, a StateDir, or both.
func OpenArchive(p *config.Pipeline, options Options) (*Archive, error) {
	if p == nil {
		return &Archive{engine: &Engine{options: options, redact: strings.Clone}, dir: options.StateDir}, nil
	}
	e, err := New(p, options)
	if err != nil {
		return nil, err
	}
	e.shares.State = archiveMemoryBytes
	if e.stateDir() == "" {
		return nil, config.Problems{config.Problemf(p, "", "this pipeline keeps state only where --state says; give the --state DIR of its run")}
	}
	return &Archive{engine: e, dir: e.stateDir(), description: e.describe()}, nil
}

// use closes all that work has opened.
func (a *Archive) use(work func() error) error {
	return a.engine.hideSecrets(errors.Join(work(), a.engine.close()))
}

func (a *Archive) onKafka() bool {
	return a.engine.pipeline != nil && a.engine.pipeline.Runner == "kafka"
}

func (a *Archive) place() string {
	if a.onKafka() {
		return "group " + a.engine.pipeline.Kafka.Group
	}
	return a.dir
}

func (e *Engine) openScratch() (*state.DB, error) {
	var s storage
	e.makeTemporary(&s)
	db, err := state.Open(s.dir, state.Options{MemoryBytes: archiveMemoryBytes, Scratch: true})
	if err == nil {
		e.onClose(db.Close)
	}
	return db, err
}

func (e *Engine) openKafkaArchive() (*kafka.Archive, error) {
	topics := &topicSources{engine: e}
	if err := topics.connect(); err != nil {
		return nil, err
	}
	db, err := e.openScratch()
	if err != nil {
		return nil, err
	}
	instance, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	return kafka.OpenArchive(kafka.Config{
		Cluster: topics.cluster, Chain: e.chain, Cuts: e.cuts(), Inputs: e.kafkaInputs(topics), DB: db, Instance: instance,
		ChunkBytes: e.options.ChunkBytes, CommitInterval: e.pipeline.CommitInterval, Log: e.options.Log,
	})
}

// read fails if there is no state. With whole, no event may be between stages.
func (a *Archive) read(ctx context.Context, whole bool) (contents *savepoint.Contents, err error) {
	if a.onKafka() {
		archive, err := a.engine.openKafkaArchive()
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
	contents = &savepoint.Contents{Stores: []*state.Store{s.store}}
	contents.Progress, err = local.SavedProgress(s.store)
	return contents, err
}

// openFolder opens the local runner's state. If that is a copy of a changelog, it
// is brought up to date first.
func (a *Archive) openFolder(ctx context.Context, write bool) (s *storage, err error) {
	e := a.engine
	s = &storage{dir: a.dir, durable: true}
	published := e.pipeline != nil && slices.ContainsFunc(e.pipeline.Outputs, func(o config.Output) bool { return o.Topic != "" })
	if maker, _ := os.ReadFile(filepath.Join(a.dir, runnerFile)); e.pipeline == nil && strings.TrimSpace(string(maker)) == "kafka" {
		return nil, a.needsPipeline()
	}
	if err := a.openStore(s, write || published); err != nil {
		return nil, err
	}
	switch mirrors := journal.Mirrors(s.store); {
	case mirrors && e.pipeline == nil:
		return nil, a.needsPipeline()
	case mirrors && !write && !published:
		if err := errors.Join(s.db.Close(), a.openStore(s, true)); err != nil {
			return nil, err
		}
		fallthrough
	case mirrors || published:
		if err := e.openPublisher(ctx, s); err != nil {
			return nil, err
		}
	}
	a.description = a.recall(s.store)
	return s, requireWhole(a.dir, s.store)
}

func (a *Archive) needsPipeline() error {
	return fmt.Errorf("%s is only a copy of state that Kafka holds; name the pipeline's file too", a.dir)
}

func (a *Archive) openStore(s *storage, write bool) (err error) {
	e := a.engine
	if write {
		s.db, err = state.Open(a.dir, state.Options{MemoryBytes: archiveMemoryBytes})
	} else {
		s.db, err = state.OpenReadOnly(a.dir)
	}
	if errors.Is(err, state.ErrLocked) {
		return fmt.Errorf("the state in %s is in use by a run; stop that run first", a.dir)
	} else if err != nil {
		return err
	}
	e.onClose(s.db.Close)
	s.store, err = s.db.Task(0)
	if err == nil && e.pipeline != nil {
		_, err = e.checkRunner(a.dir, s.store)
	}
	return err
}

// edit hands every task to change. State that has never run starts from progress,
// unless that is nil, and is reported as fresh.
func (a *Archive) edit(ctx context.Context, progress *savepoint.Progress, change func(savepoint.Task) error) (fresh bool, err error) {
	if a.onKafka() {
		archive, err := a.engine.openKafkaArchive()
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
	fresh = !local.HasCheckpoint(s.store)
	if fresh && progress != nil {
		err = local.StartFrom(s.store, progress)
	}
	a.saveTo(s.store)
	if _, missing := os.Stat(filepath.Join(a.dir, runnerFile)); errors.Is(missing, fs.ErrNotExist) {
		err = cmp.Or(err, os.WriteFile(filepath.Join(a.dir, runnerFile), []byte("local\n"), 0o600))
	}
	if err != nil {
		return false, err
	}
	return fresh, t.Commit()
}

// taskOf returns a task that also runs the steps which the pipeline, if any, no longer has.
func (a *Archive) taskOf(ctx context.Context, s *storage) savepoint.Task {
	t := savepoint.Task{Store: s.store, Steps: map[string]operator.Stateful{}, Layout: new(event.Layout), Commit: func() error { return s.store.Commit(true) }}
	if a.engine.pipeline != nil {
		t = a.engine.localTask(ctx, s)
	}
	for _, id := range slices.Concat(a.Steps.IDs(), s.store.Spaces()) {
		if _, runs := t.Steps[id]; !runs {
			t.Steps[id] = nil
		}
	}
	return t
}
