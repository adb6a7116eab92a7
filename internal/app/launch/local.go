package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
)

// reopenPause keeps two copies of a pipeline from fencing each other at full speed.
const reopenPause = time.Second

// runLocally starts over from the last commit whenever the journal cannot tell
// whether a commit took place.
func (j *Job) runLocally(ctx context.Context) error {
	for {
		j.plan.Chain.Skips = j.plan.Skips // a run drops those that are spent
		err := j.runOnce(ctx)
		if !errors.Is(err, journal.ErrReopen) || ctx.Err() != nil || j.plan.Unrepeatable() {
			return err
		}
		j.plan.Log.Warn("starting again from the last commit; if this repeats, check that no other copy of the pipeline is running", "cause", err)
		if err := j.close(); err != nil {
			return err
		}
		if !wait.For(ctx, reopenPause) {
			return nil
		}
	}
}

func (j *Job) runOnce(ctx context.Context) error {
	started := time.Now()
	drained, forget := j.afterDrain(ctx)
	defer forget()
	lookups, abandon, release := lookupsUntil(drained)
	defer release()
	j.openServices(lookups)

	s, err := j.openStorage()
	if err != nil {
		return err
	}
	j.recorder.ShowFolder(j.keptDir)
	runner, err := j.openLocalRunner(ctx, s)
	if err != nil {
		return err
	}
	// The inputs were opened first, so every row written before their ends is loaded.
	tables, err := j.newTableLoader(s).loadWhole(ctx, lookups, runner)
	if err != nil {
		return err
	}
	if j.plan.Live {
		j.closers.Push(runner.Follow(tables))
	}
	j.recorder.AwaitHistory(len(runner.Histories.Sources) > 0)
	// The run has begun from here, though settling its columns may wait for a first event.
	undo := j.recorder.Begin(runner, tables, started)
	if err := j.fitShapes(ctx, runner, tables, s); err != nil {
		undo() // it never began, so it has no summary
		return runner.Abandon(err)
	}
	j.plan.Chain.Env.Finite = j.surveyInputs(ctx, runner)
	return runner.Run(ctx, tables, abandon)
}

// openStorage opens no store if nothing needs one.
func (j *Job) openStorage() (*storage.Storage, error) {
	s := &storage.Storage{Dir: j.options.StateDir, Durable: j.options.StateDir != "", SpareBytes: j.spareBytes}
	if !s.Durable {
		s.Dir = storage.TemporaryDir(&j.closers)
	}
	if !s.Durable && j.plan.StatefulIDs() == nil {
		return s, j.edit.CheckResetNames(nil)
	}
	err := s.Open(j.plan, j.shares.State, &j.closers)
	if err != nil && !s.Durable && !j.plan.Stateful() { // plain rules run where nothing can be written
		j.plan.ForbidSleepers(fmt.Sprintf("no folder for it could be made (%v); give one with --state", err))
		s.DB = nil
		return s, j.edit.CheckResetNames(nil)
	}
	return s, err
}

// prepareState brings the store up to date with its changelog, the savepoint and
// the pipeline's edits, in that order. It returns the resets that have yet to act.
func (j *Job) prepareState(ctx context.Context, s *storage.Storage, outputs *connectors.Outputs) (reset []string, err error) {
	if !j.trial {
		if err := s.OpenPublisher(ctx, j.plan, outputs, &j.closers); err != nil {
			return nil, err
		}
	}
	switch {
	case s.Store == nil:
		return j.options.Reset, nil
	case j.restore != nil:
		err = j.restore.Apply(ctx, s)
	default:
		err = storage.RequireWhole(s.Dir, s.Store)
	}
	if err != nil {
		return nil, err
	}
	reset, err = j.edit.Check(s.Store)
	if err != nil {
		return nil, err
	}
	return reset, j.edit.Apply(s, reset)
}

func (j *Job) openLocalRunner(ctx context.Context, s *storage.Storage) (*local.Runner, error) {
	p := j.plan
	outputs, err := j.newOpener().Outputs(ctx, p.Chain.Records)
	if err != nil {
		return nil, err
	}
	reset, err := j.prepareState(ctx, s, outputs)
	if err != nil {
		return nil, err
	}
	inputs, err := j.openInputs(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := j.offsetReporter(s)
	if err != nil {
		return nil, err
	}
	histories, err := j.openHistories()
	if err != nil {
		return nil, err
	}
	runner, err := local.Open(ctx, local.Config{
		Chain: p.Chain, Histories: histories, Inputs: inputs, Outputs: outputs.All,
		Publisher: s.Publisher, Committed: committed, ReplayFrom: j.options.ReplayFrom,
		Store: s.Store, Durable: s.Durable, Stateful: p.Stateful() || s.Store != nil && len(s.Store.Spaces()) > 0, Reset: reset,
		Live: p.Live, Workers: j.options.Workers, ChunkBytes: j.options.ChunkBytes,
		CommitInterval: p.Pipeline.CommitInterval, MaxCommitInterval: config.MaxCommitInterval(p.Pipeline), Log: p.Log, Board: j.board,
	})
	if occupied, ok := errors.AsType[*local.OccupiedError](err); ok {
		return nil, p.Problemf("outputs."+occupied.Output+".file", "%v", occupied)
	}
	if err != nil {
		return nil, err
	}
	j.closers.Push(runner.Close)
	return runner, nil
}

func (j *Job) openInputs(ctx context.Context) (inputs []local.Input, _ error) {
	opener := j.newOpener()
	for i, settings := range j.plan.Pipeline.Inputs {
		in := local.Input{Partition: j.plan.Inputs[i], Identity: j.plan.IdentityOfInput(&settings)}
		partitions, err := opener.Input(ctx, &settings, in)
		if err != nil {
			return nil, j.plan.Problemf("inputs."+settings.Name, "%v", err)
		}
		inputs = append(inputs, partitions...)
	}
	if j.trial {
		for i := range inputs {
			inputs[i].Source = &firstEvents{Source: inputs[i].Source, left: eventsSampled}
		}
	}
	return inputs, nil
}

// offsetReporter returns a local.Config.Committed.
func (j *Job) offsetReporter(s *storage.Storage) (func([]local.Offset), error) {
	p := j.plan
	if !connectors.AnyInput(p.Pipeline, func(t connectors.Traits) bool { return t.Topics }) {
		if !j.options.ReplayFrom.IsZero() {
			return nil, p.Problemf("inputs", "--replay-from applies to topics, and no input is one; --reset INPUT reads an input from its start")
		}
		return nil, nil
	}
	cluster, err := j.newOpener().Cluster()
	if err != nil || !s.Durable {
		return nil, err
	}
	reporter := local.NewOffsetReporter(cluster.Admin, p.Pipeline.Kafka.Group, p.Log)
	j.closers.Push(reporter.Close)
	return reporter.Report, nil
}
