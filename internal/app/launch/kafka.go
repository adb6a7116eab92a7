package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task/operator"
)

// producerShare is the part of the memory limit for records on their way to the brokers.
const producerShare = 16

// runOnKafka starts over whenever a step of rules turns out to need a stage of its own.
func (j *Job) runOnKafka(ctx context.Context) error {
	for _, id := range j.edit.Saved {
		j.plan.Wake(id)
	}
	for {
		err := j.runInstance(ctx)
		needed, isNeeded := errors.AsType[*operator.StageError](err)
		if !isNeeded || !j.plan.Wake(needed.ID) {
			return err
		}
		if err := j.close(); err != nil {
			return err
		}
	}
}

// runInstance loads the global tables before it joins the group, so that other
// instances keep their tasks meanwhile.
func (j *Job) runInstance(ctx context.Context) error {
	started := time.Now()
	lookups, abandon, release := lookupsUntil(ctx)
	defer release()
	j.openServices(lookups)
	s := &storage.Storage{Dir: j.options.StateDir, Durable: true, SpareBytes: j.spareBytes}
	if err := s.Open(j.plan, j.shares.State, &j.closers); err != nil {
		return err
	}
	j.recorder.ShowFolder(j.keptDir)
	loader := j.newTableLoader(s)
	outputs, err := j.newOpener().Outputs(ctx, j.plan.Chain.Records)
	if err != nil {
		return err
	}
	runner, err := j.openKafkaRunner(lookups, s, loader, outputs)
	if err != nil {
		return err
	}
	tables, err := j.prepareAndLoad(ctx, lookups, s, loader, runner)
	if err != nil {
		return err
	}
	if err := j.plan.SettleStandby(); err != nil {
		return err
	}
	j.plan.Log.Info("the tables are loaded", "after", time.Since(started).Round(time.Millisecond))
	survey, err := j.newSampler().checkTopicNames(ctx, tables)
	if err != nil {
		return err
	}
	for i, output := range outputs.All {
		announceFields(output.Destination, survey.Fields(i))
	}
	j.recorder.Begin(runner, tables, started)
	return runner.Run(ctx, tables, func() { time.AfterFunc(stopGrace, abandon) })
}

// prepareAndLoad overlaps the two where no rows are kept from an earlier run.
// Otherwise an edit may discard some, so the runner must first have accepted it.
func (j *Job) prepareAndLoad(ctx, lookups context.Context, s *storage.Storage, loader *tableLoader, runner *kafka.Runner) (tables load.Set, err error) {
	_, err = os.Stat(storage.TablesDir(s.Dir))
	overlap := errors.Is(err, fs.ErrNotExist) && len(j.options.Reset) == 0
	if !overlap {
		if err := runner.Prepare(ctx); err != nil {
			return nil, err
		}
	}
	if err := j.edit.Apply(s, j.edit.PendingResets(s.Store)); err != nil {
		return nil, err
	}
	if err := s.Store.Commit(true); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	if overlap {
		group.Go(func() error { return runner.Prepare(ctx) })
	}
	group.Go(func() (err error) {
		tables, err = loader.loadWhole(ctx, lookups, runner.Rejecter(lookups))
		return err
	})
	err = group.Wait()
	return tables, err
}

func (j *Job) openKafkaRunner(lookups context.Context, s *storage.Storage, loader *tableLoader, outputs *connectors.Outputs) (runner *kafka.Runner, err error) {
	j.plan.Chain.Encoders = nil
	for i, output := range outputs.All {
		encoder := output.Encoder
		if encoder == nil {
			encoder = jsonLinesEncoder{}
		}
		j.plan.Chain.Encoders = append(j.plan.Chain.Encoders, j.plan.Names.Watched(i, encoder))
	}
	cluster, inputs, err := j.newOpener().KafkaInputs(j.plan.Inputs)
	if err != nil {
		return nil, err
	}
	loadShard, err := loader.newShardLoader()
	if err != nil {
		return nil, err
	}
	histories, err := j.openHistories()
	if err != nil {
		return nil, err
	}
	var from *savepoint.Order
	if j.restore != nil {
		from = j.restore.Order
	}
	runner, err = kafka.New(kafka.Config{
		Cluster: cluster, Chain: j.plan.Chain, Cuts: j.plan.Cuts(), Topology: j.plan.Topology(), Sleepers: j.plan.Standby(), Histories: histories, Inputs: inputs,
		RecordLimits: outputs.MaxRecordBytes, Sinks: outputs.Sinks(), Destinations: outputs.Destinations(),
		DB: s.DB, Instance: s.Store, From: from,
		Orders: kafka.Orders{Reset: j.options.Reset, ReplayFrom: j.options.ReplayFrom}, CheckReset: j.edit.CheckResetNames,
		OpenTask: func(ctx context.Context, task kafka.Opening) (load.Set, error) {
			return j.openKafkaTask(ctx, task, loadShard, runner.Rejecter(lookups))
		},
		KeepShards: loader.keepShards,
		UntilEnd:   j.options.UntilEnd, Workers: j.options.Workers, ChunkBytes: j.options.ChunkBytes,
		BufferBytes: j.options.MemoryLimit / producerShare, Log: j.plan.Log, Board: j.board, Advertise: j.options.Advertise,
		CommitInterval: j.plan.Pipeline.CommitInterval, MaxCommitInterval: config.MaxCommitInterval(j.plan.Pipeline),
	})
	if err == nil {
		j.closers.Push(runner.Close)
	}
	return runner, err
}

func shardName(task kafka.Opening) string { return fmt.Sprintf("%s-of-%d", task.Name, task.Tasks) }

// keepShards deletes the rows of all shards but those of some tasks.
func (l *tableLoader) keepShards(tasks []kafka.Opening) error {
	kept := map[string]bool{}
	for _, task := range tasks {
		kept[shardFolder(shardName(task))] = true
	}
	tables := storage.TablesDir(l.storage.Dir)
	shards, err := fs.Glob(os.DirFS(tables), "*/"+shardFolder("")+"*")
	for _, shard := range shards {
		if !kept[path.Base(shard)] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(tables, shard)))
		}
	}
	return err
}

// openKafkaTask is what a task needs done before its first event: it loads its
// own keys of the sharded tables that its steps join.
func (j *Job) openKafkaTask(ctx context.Context, task kafka.Opening, loadShard shardLoader, rejecter load.Rejecter) (load.Set, error) {
	shards := make(load.Set, len(j.plan.Pipeline.Tables))
	for _, settings := range j.plan.Pipeline.Steps[task.First:task.End] {
		if settings.Join == nil {
			continue
		}
		use := j.plan.Chain.Env.Table(settings.Join.Table)
		if !use.Spec.Sharded || shards[use.Number] != nil {
			continue
		}
		shard, err := loadShard(ctx, use.Number, shardName(task), task.Owns, rejecter)
		if err != nil {
			return nil, errors.Join(err, shards.Close())
		}
		shards[use.Number] = shard
	}
	return shards, nil
}
