package launch

import (
	"context"
	"errors"
	"time"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/table/load"
)

// reopenPause keeps two copies of a pipeline from fencing each other at full speed.
const reopenPause = time.Second

// runLocally starts over from the last commit whenever the journal cannot tell
// whether a commit took place.
func (e *Engine) runLocally(ctx context.Context) error {
	for {
		e.chain.Skips = e.skips // a run drops those that are spent
		err := e.runOnce(ctx)
		if !errors.Is(err, journal.ErrReopen) || ctx.Err() != nil || e.piped() {
			return err
		}
		e.options.Log.Warn("starting again from the last commit; if this repeats, check that no other copy of the pipeline is running", "cause", err)
		if err := e.close(); err != nil {
			return err
		}
		if !wait.For(ctx, reopenPause) {
			return nil
		}
	}
}

func (e *Engine) runOnce(ctx context.Context) error {
	started := time.Now()
	drained, forget := e.afterDrain(ctx)
	defer forget()
	lookups, abandon, release := lookupsUntil(drained)
	defer release()

	storage, err := e.openStorage(ctx)
	if err != nil {
		return err
	}
	runner, tables, err := e.connect(ctx, lookups, storage)
	if err != nil {
		return err
	}
	e.awaitsHistory.Store(len(runner.Histories.Sources) > 0)
	// The run has begun from here, though settling its columns may wait for a first event.
	earlier := e.running.Swap(&running{runner: runner, tables: tables, started: started, loaded: time.Now()})
	if err := e.fitShapes(ctx, runner, tables, storage); err != nil {
		e.running.Store(earlier) // it never began, so it has no summary
		return runner.Abandon(err)
	}
	return runner.Run(ctx, tables, abandon)
}

// connect opens the inputs and loads the tables.
// The inputs come first: every row written before their ends is then loaded.
func (e *Engine) connect(ctx, lookups context.Context, storage *storage) (*local.Runner, load.Set, error) {
	inputs, err := e.openInputs()
	if err != nil {
		return nil, nil, err
	}
	committed, err := e.offsetReporter(storage)
	if err != nil {
		return nil, nil, err
	}
	histories, err := e.openHistories()
	if err != nil {
		return nil, nil, err
	}
	runner, err := local.Open(ctx, local.Config{
		Chain: e.chain, Histories: histories, Inputs: inputs, Outputs: e.outputs(storage.topics.encoders),
		Publisher: storage.publisher, Committed: committed, ReplayFrom: e.options.ReplayFrom,
		Store: storage.store, Durable: storage.durable, Stateful: e.stateful(), Reset: storage.reset,
		Live: e.live, Workers: e.options.Workers, ChunkBytes: e.options.ChunkBytes,
		CommitInterval: e.pipeline.CommitInterval, Log: e.options.Log, Board: e.board,
	})
	if occupied, ok := errors.AsType[*local.OccupiedError](err); ok {
		return nil, nil, config.Problems{config.Problemf(e.pipeline, "outputs."+occupied.Output+".file", "%v", occupied)}
	}
	if err != nil {
		return nil, nil, err
	}
	e.onClose(runner.Close)
	tables, err := e.loadTables(ctx, lookups, storage, runner)
	if err != nil {
		return nil, nil, err
	}
	if e.live {
		e.onClose(runner.Follow(tables))
	}
	return runner, tables, nil
}
