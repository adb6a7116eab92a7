// Package launch runs a compiled pipeline: it opens the storage, the sources and
// the tables, hands them to a runner, and closes them again.
package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/board"
)

// unseenInterval is how often a live run logs the names that it has yet to see.
const unseenInterval = 3 * time.Second

// Options are the choices that belong to one run and not to the pipeline. The
// zero value of each picks its default.
type Options struct {
	plan.Options

	StateDir    string
	UntilEnd    bool
	Workers     int
	MemoryLimit int64
	// From is the path or s3:// URL of a savepoint for empty state to start from.
	From string
	// Reset names steps, tables, inputs and outputs whose state is given up.
	Reset []string
	// ReplayFrom moves every input topic to its first record at or after a time.
	ReplayFrom time.Time

	Stdin  io.Reader
	Stdout io.Writer

	// Advertise is the URL to which other instances send those who ask for this one's keys.
	Advertise string

	// Offline keeps the search for names from the files that are in S3.
	Offline bool

	// ChunkBytes is the size of a batch. No result depends on it.
	ChunkBytes int
}

// Job is one run of a pipeline.
type Job struct {
	plan    *plan.Plan
	options Options // with their defaults filled in
	trial   bool    // only a sample is read, and no state is kept
	retry   wait.Policy
	keptDir string // the state folder, unless that is temporary

	shares      memory.Shares
	tableMemory *tableMemory

	edit    storage.Edit
	restore *storage.Restore // nil without Options.From

	// closers has what the current attempt has opened.
	closers  cleanup.Stack
	recorder *monitor.Recorder
	board    *board.Board
}

// New compiles a resolved pipeline. It reads no source and changes nothing.
func New(pipeline *config.Pipeline, options Options) (*Job, error) {
	options.Resumable = options.StateDir != "" || options.From != ""
	p, err := plan.Compile(pipeline, options.Options)
	if err != nil {
		return nil, err
	}
	options.StateDir = cmp.Or(options.StateDir, storage.DefaultDir(p))
	j := newJob(p, options)
	return j, j.Clashes().Check()
}

func newJob(p *plan.Plan, o Options) *Job {
	o.Stdin = cmp.Or[io.Reader](o.Stdin, os.Stdin)
	o.Stdout = cmp.Or[io.Writer](o.Stdout, os.Stdout)
	o.ChunkBytes = cmp.Or(o.ChunkBytes, connectors.DefaultChunkBytes)
	o.MemoryLimit = cmp.Or(o.MemoryLimit, memory.Default())
	shares := memory.Share(o.MemoryLimit, len(p.Pipeline.Tables) > 0, p.Stateful())
	o.Workers = min(cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), shares.Workers)
	j := &Job{plan: p, options: o, shares: shares, edit: storage.Edit{Plan: p, Reset: o.Reset}, board: new(board.Board)}
	j.keptDir = o.StateDir
	j.recorder = monitor.NewRecorder(p, j.board)
	j.tableMemory = j.newTableMemory()
	return j
}

// Plan returns the compiled pipeline.
func (j *Job) Plan() *plan.Plan { return j.plan }

// Clashes tells what writing to a path would destroy.
func (j *Job) Clashes() plan.Clashes { return j.plan.Clashes(j.options.Stdin, j.options.Stdout) }

// Monitor returns a way to watch the job.
func (j *Job) Monitor() *monitor.Monitor { return monitor.New(j.recorder) }

// Progress may be called from any goroutine.
func (j *Job) Progress() monitor.Progress { return j.recorder.Progress() }

// Run runs the pipeline until its inputs end or ctx does, which is a clean stop
// and no error. An error that is config.Problems says that the pipeline is wrong.
// The summary is nil if the run never got as far as its first event.
func (j *Job) Run(ctx context.Context) (*report.Summary, error) {
	var savepoint cleanup.Stack // outlasts every attempt
	defer savepoint.Close()
	err := j.openRestore(ctx, &savepoint)
	if ctx.Err() != nil && wait.IsStop(err) {
		return nil, nil
	}
	if err != nil {
		return nil, j.plan.RedactError(err)
	}
	run := j.runLocally
	if j.plan.OnKafka() {
		run = j.runOnKafka
	}
	stopWarning := j.keepWarningOfUnseen()
	endWatch := j.Monitor().Keep()
	err = run(ctx)
	stopWarning()
	if ctx.Err() != nil && wait.IsStop(err) {
		err = nil
	}
	endWatch(err)
	summary := j.summarize(ctx.Err() != nil)
	return summary, j.plan.RedactError(errors.Join(err, j.close()))
}

func (j *Job) openRestore(ctx context.Context, closers *cleanup.Stack) (err error) {
	if j.options.From == "" {
		return nil
	}
	j.restore, err = storage.OpenRestore(ctx, j.options.From, j.options.StateDir, j.edit, closers)
	if err != nil {
		return err
	}
	j.edit = j.restore.Edit()
	if j.options.StateDir == "" { // positions are kept only in a state folder
		j.options.StateDir = storage.TemporaryDir(closers)
	}
	return nil
}

// keepWarningOfUnseen logs unseen names during a live run, until stop is called.
func (j *Job) keepWarningOfUnseen() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for j.plan.Live && wait.For(ctx, unseenInterval) {
			if tables, begun := j.recorder.Tables(); begun {
				j.plan.Names.WarnOfUnseen(tables)
			}
		}
	})
	return func() { cancel(); done.Wait() }
}

// summarize is for the end of a run, while the tables are still open.
func (j *Job) summarize(stopped bool) *report.Summary {
	tables, begun := j.recorder.Tables()
	if !begun {
		return nil
	}
	j.plan.Names.Settle(tables)
	j.plan.WarnOfIdleSkips()
	effort := explain.RunEffort
	if j.trial {
		effort = explain.TrialEffort
	}
	summary := j.recorder.Summary()
	summary.Stopped = stopped
	explain.AddHints(summary, j.plan, tables, effort)
	return summary
}

// newOpener returns an opener with a connection to Kafka of its own, so that the
// tables' requests do not queue behind those of inputs or outputs.
func (j *Job) newOpener() *connectors.Opener {
	return &connectors.Opener{
		Pipeline: j.plan.Pipeline, Log: j.plan.Log, Retry: j.retry, Cleanup: &j.closers,
		Stdin: j.options.Stdin, Stdout: j.options.Stdout,
		Once: j.options.StateDir == "", UntilEnd: j.options.UntilEnd, Trial: j.trial, Offline: j.options.Offline,
		StateDir: j.keptDir, Connected: j.recorder.ShowCluster, Replicating: j.recorder.ShowReplication,
	}
}

func (j *Job) close() error {
	j.recorder.Withdraw()
	return j.closers.Close()
}
