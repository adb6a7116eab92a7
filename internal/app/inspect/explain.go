// Package inspect answers questions about a pipeline without running it. Nothing
// here touches an output or state.
package inspect

import (
	"context"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/launch"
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
	return q.Answer(trial.Plan(), tables, explain.TrialEffort)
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
