package launch

import (
	"context"
	"errors"
	"io"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/plan/names"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

// Trial is a job that touches no output and no state, and in which nothing waits.
// It tries each source once. Either Run or Close must be called.
type Trial struct{ job *Job }

// NewTrial compiles a resolved pipeline for a trial in this process.
func NewTrial(pipeline *config.Pipeline, options Options) (*Trial, error) {
	p, err := plan.CompileLocal(pipeline, options.Options)
	if err != nil {
		return nil, err
	}
	options.StateDir = ""
	options.UntilEnd = true
	job := newJob(p, options)
	job.trial = true
	job.retry = wait.Never
	return &Trial{job}, nil
}

// Plan returns the compiled pipeline.
func (t *Trial) Plan() *plan.Plan { return t.job.plan }

// Run runs the first events of every input through the steps.
func (t *Trial) Run(ctx context.Context) (*report.Summary, error) { return t.job.Run(ctx) }

// NewOpener returns an opener of sources, which last until Close.
func (t *Trial) NewOpener() *connectors.Opener { return t.job.newOpener() }

// LoadTables loads the tables that are wanted, or all if wanted is nil, and leaves the others nil.
// It keeps no rows for later, and reports no bad ones to on_error.
func (t *Trial) LoadTables(ctx context.Context, wanted func(*config.Table) bool) (load.Set, error) {
	if wanted == nil {
		wanted = func(*config.Table) bool { return true }
	}
	scratch := &storage.Storage{Dir: storage.TemporaryDir(&t.job.closers)}
	return t.job.newTableLoader(scratch).load(ctx, ctx, nil, wanted)
}

// Histories returns the first rows of each step's history, by the step's ID.
func (t *Trial) Histories() (map[string]source.Source, error) {
	loader, err := t.job.openHistories()
	if err != nil {
		return nil, err
	}
	return loader.Sources, nil
}

// CheckNames finds the misspelt names that the tables and the inputs' local files show.
func (t *Trial) CheckNames(ctx context.Context, tables load.Set) (*names.Survey, error) {
	return t.job.newSampler().checkFileNames(ctx, tables)
}

// CheckHistoryNames is CheckNames for the histories.
func (t *Trial) CheckHistoryNames(ctx context.Context, tables load.Set) error {
	return t.job.newSampler().checkHistoryNames(ctx, tables)
}

// Close closes all that the trial has opened. It returns that error joined with
// the caller's, and without secrets.
func (t *Trial) Close(err error) error {
	return t.job.plan.RedactError(errors.Join(err, t.job.close()))
}

// firstEvents is a source cut off after a sample of its records.
type firstEvents struct {
	source.Source
	source.Reader
	left int
}

func (f *firstEvents) Open(ctx context.Context, from source.Position) (_ source.Reader, err error) {
	f.Reader, err = f.Source.Open(ctx, from)
	return f, err
}

func (f *firstEvents) Read(ctx context.Context, c *source.Chunk) error {
	if f.left == 0 {
		c.Reset()
		return io.EOF
	}
	err := f.Reader.Read(ctx, c)
	c.Decode()
	c.Records = c.Records[:min(len(c.Records), f.left)]
	f.left -= len(c.Records)
	return err
}
