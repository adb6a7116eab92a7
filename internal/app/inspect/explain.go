// Package inspect answers questions about a pipeline without running it. Nothing
// here changes an output or state.
package inspect

import (
	"context"
	"errors"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/stateadmin"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/table/load"
)

// Explain loads the tables, and follows one event through the steps. It reads no input.
func Explain(ctx context.Context, p *config.Pipeline, options launch.Options, q explain.Question) (_ *explain.Explanation, err error) {
	trial, err := launch.NewTrial(p, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = trial.Close(err) }()
	if _, err := q.Check(p); err != nil {
		return nil, err
	}
	tables, err := loadAndCheck(ctx, trial)
	if err != nil {
		return nil, err
	}
	explanation, err := q.Answer(trial.Plan(), tables, explain.TrialEffort)
	if err == nil && explanation.KeptID() != nil {
		explanation.NoteKept(describeKept(ctx, p, options, explanation.KeptID()))
	}
	return explanation, err
}

// describeKept reads what a stopped pipeline keeps for an id.
func describeKept(ctx context.Context, p *config.Pipeline, options launch.Options, id []byte) ([]byte, error) {
	if p.Runner == "kafka" {
		return nil, errors.New("it is in Kafka; ask the running pipeline at /api/explain, or use garnish state get")
	}
	archive, err := stateadmin.OpenArchive(p, stateadmin.Options{Options: options.Options, StateDir: options.StateDir})
	if err != nil {
		return nil, errors.New("the pipeline keeps state only where --state says")
	}
	return archive.Describe(ctx, config.KeeperKind, id)
}

// loadAndCheck loads every table, and refuses misspelt names as a run would.
func loadAndCheck(ctx context.Context, trial *launch.Trial) (load.Set, error) {
	tables, err := trial.LoadTables(ctx, nil)
	if err != nil {
		return nil, err
	}
	_, err = trial.CheckNames(ctx, tables)
	return tables, err
}
