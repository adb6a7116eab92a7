package inspect

import (
	"context"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

// maxCheckedBytes is the size of the largest table that CheckNames loads.
const maxCheckedBytes = 256 << 20

// Try tries the sources once each, and runs the first events of every input
// through the steps. Nothing waits.
func Try(ctx context.Context, p *config.Pipeline, options launch.Options) (*report.Summary, error) {
	trial, err := launch.NewTrial(p, options)
	if err != nil {
		return nil, err
	}
	return trial.Run(ctx)
}

// CheckNames finds the misspelt names of a pipeline as far as its local files show
// them, and logs those that the files lack for all that. It reads no pipe and opens
// no connection.
func CheckNames(ctx context.Context, p *config.Pipeline, options launch.Options) (err error) {
	options.Offline = true
	trial, err := launch.NewTrial(p, options)
	if err != nil {
		return err
	}
	defer func() { err = trial.Close(err) }()
	tables, err := trial.LoadTables(ctx, func(t *config.Table) bool {
		paths, size := connectors.LocalFiles(p, t.Source)
		return len(paths) > 0 && size <= maxCheckedBytes
	})
	if err != nil {
		return err
	}
	survey, err := trial.CheckNames(ctx, tables)
	if err != nil {
		return err
	}
	survey.WarnOfAbsent()
	return trial.CheckHistoryNames(ctx, tables)
}

// WarnOfAbsentFiles looks for the files that a run would need, and opens none.
// It is no error that one is absent: a pipeline may be checked away from its data.
func WarnOfAbsentFiles(p *plan.Plan) {
	for path, src := range config.Sources(p.Pipeline) {
		files := connectors.OnDisk(p.Pipeline, *src)
		if files == nil || src.Follow {
			continue
		}
		if _, err := files.Paths(); err != nil {
			problem := config.Problemf(p.Pipeline, path+".file", "%v; correct the path, or put the file there before the run", err)
			p.Log.Warn(problem.Error())
		}
	}
}
