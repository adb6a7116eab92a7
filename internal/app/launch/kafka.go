package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/internal/run/kafka"
	"example.com/garnish/internal/table/load"
)

// producerShare is the part of the memory limit for records on their way to the brokers.
const producerShare = 16

// runOnKafka loads the global tables before it joins the group, so that other
// instances keep their tasks meanwhile.
func (e *Engine) runOnKafka(ctx context.Context) error {
	started := time.Now()
	lookups, abandon, release := lookupsUntil(ctx)
	defer release()
	s := &storage{dir: e.stateDir(), durable: true}
	if err := e.openState(s); err != nil {
		return err
	}
	s.reset = e.pendingResets(s.store)
	runner, err := e.openKafkaRunner(ctx, lookups, s)
	if err != nil {
		return err
	}
	tables, err := e.prepareAndLoad(ctx, lookups, s, runner)
	if err != nil {
		return err
	}
	e.options.Log.Info("the tables are loaded", "after", time.Since(started).Round(time.Millisecond))
	if err := e.checkTopicNames(ctx, tables); err != nil {
		return err
	}
	e.running.Store(&running{runner: runner, tables: tables, started: started, loaded: time.Now()})
	return runner.Run(ctx, tables, func() { time.AfterFunc(stopGrace, abandon) })
}

// prepareAndLoad overlaps the two where no rows are kept from an earlier run.
// Otherwise an edit may discard some, so the runner must first have accepted it.
func (e *Engine) prepareAndLoad(ctx, lookups context.Context, s *storage, runner *kafka.Runner) (tables load.Set, err error) {
	_, err = os.Stat(filepath.Join(s.dir, tablesFolder))
	overlap := errors.Is(err, fs.ErrNotExist) && len(e.options.Reset) == 0
	if !overlap {
		if err := runner.Prepare(ctx); err != nil {
			return nil, err
		}
	}
	if err := e.applyEdit(s); err != nil {
		return nil, err
	}
	if err := s.store.Commit(true); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	if overlap {
		group.Go(func() error { return runner.Prepare(ctx) })
	}
	group.Go(func() (err error) {
		tables, err = e.loadTables(ctx, lookups, s, runner.Rejecter(lookups))
		return err
	})
	err = group.Wait()
	return tables, err
}

func (e *Engine) openKafkaRunner(ctx, lookups context.Context, s *storage) (runner *kafka.Runner, err error) {
	outputs, err := e.openTopicOutputs(ctx)
	if err != nil {
		return nil, err
	}
	e.chain.Encoders = nil
	for i, encoder := range outputs.encoders {
		e.chain.Encoders = append(e.chain.Encoders, e.names.watched(i, encoder))
	}
	topics := &topicSources{engine: e}
	if err := topics.connect(); err != nil {
		return nil, err
	}
	loadShard, err := e.newShardLoader(s)
	if err != nil {
		return nil, err
	}
	histories, err := e.openHistories()
	if err != nil {
		return nil, err
	}
	cuts := e.cuts()
	for i := range cuts {
		cuts[i].Histories = histories
	}
	runner, err = kafka.New(kafka.Config{
		Cluster: topics.cluster, Chain: e.chain, Cuts: cuts, Inputs: e.kafkaInputs(topics), RecordLimits: outputs.limits,
		DB: s.db, Instance: s.store, From: e.from,
		Orders: kafka.Orders{Reset: e.options.Reset, ReplayFrom: e.options.ReplayFrom}, CheckReset: e.checkResetNames,
		OpenTask: func(ctx context.Context, task kafka.Opening) (load.Set, error) {
			return e.openKafkaTask(ctx, task, loadShard, runner.Rejecter(lookups))
		},
		UntilEnd: e.options.UntilEnd, Workers: e.options.Workers, ChunkBytes: e.options.ChunkBytes,
		BufferBytes: e.options.MemoryLimit / producerShare, CommitInterval: e.pipeline.CommitInterval, Log: e.options.Log, Board: e.board,
	})
	if err == nil {
		e.onClose(runner.Close)
	}
	return runner, err
}

func (e *Engine) kafkaInputs(topics *topicSources) []kafka.Input {
	inputs := make([]kafka.Input, len(e.inputs))
	for i, in := range e.pipeline.Inputs {
		inputs[i] = kafka.Input{Partition: e.inputs[i], Topics: e.selection(&in.Source), Source: in.Source, Codec: topics.codec, ByTimestamp: byTimestamp(&in.Source)}
	}
	return inputs
}

// openKafkaTask is what a task needs done before its first event: it loads its
// own keys of the sharded tables that its steps join.
func (e *Engine) openKafkaTask(ctx context.Context, task kafka.Opening, loadShard shardLoader, rejecter load.Rejecter) (load.Set, error) {
	shards := make(load.Set, len(e.pipeline.Tables))
	for _, settings := range e.pipeline.Steps[task.First:task.End] {
		if settings.Join == nil {
			continue
		}
		use := e.chain.Env.Table(settings.Join.Table)
		if !use.Spec.Sharded || shards[use.Number] != nil {
			continue
		}
		shard, err := loadShard(ctx, use.Number, fmt.Sprintf("%s-of-%d", task.Name, task.Tasks), task.Owns, rejecter)
		if err != nil {
			return nil, errors.Join(err, shards.Close())
		}
		shards[use.Number] = shard
	}
	return shards, nil
}
