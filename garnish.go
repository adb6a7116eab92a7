// Package garnish adds reference data to events.
//
// A pipeline has named inputs, named tables, one chain of steps and named
// outputs. Get one with [Load], [Parse] or [New], and call [Pipeline.Run]. Every
// table is loaded before the first event is read, and every miss says why.
// A [Loader] adds sources, sinks and functions that are written in Go.
package garnish

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/server"
	"example.com/garnish/internal/base/memory"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/step"
)

// Pipeline is a pipeline that has passed its checks. It can be run any number
// of times.
type Pipeline struct{ spec *config.Pipeline }

// Load reads a pipeline file. If the pipeline is wrong, the error is [Problems].
func Load(path string) (*Pipeline, error) { return Loader{}.Load(path) }

// Parse is [Load] for text that has already been read. Errors are said to be in
// path, and the pipeline's own paths are relative to its folder.
func Parse(text []byte, path string) (*Pipeline, error) { return Loader{}.Parse(text, path) }

// New checks a pipeline that was built in Go, and keeps a copy of it. Its paths
// are relative to the working directory, and ${...} in it is plain text.
func New(s Spec) (*Pipeline, error) { return Loader{}.New(s) }

// Loader makes pipelines that may use the program's own connectors.
type Loader struct {
	// Connectors are the sources, fetchers and sinks that a pipeline may name with
	// use, and the functions that its expressions may call.
	Connectors connector.Registry
}

// Load is [Load] with the loader's connectors.
func (l Loader) Load(path string) (*Pipeline, error) { return checked(l.config().Load(path)) }

// Parse is [Parse] with the loader's connectors.
func (l Loader) Parse(text []byte, path string) (*Pipeline, error) {
	return checked(l.config().Parse(text, path))
}

// New is [New] with the loader's connectors.
func (l Loader) New(s Spec) (*Pipeline, error) { return checked(l.config().Resolve(s)) }

func (l Loader) config() config.Loader { return config.Loader{Connectors: l.Connectors} }

func checked(s *config.Pipeline, err error) (*Pipeline, error) {
	if err != nil {
		return nil, err
	}
	return &Pipeline{spec: s}, nil
}

// Options are the choices that belong to one run. The zero value is ready for use.
type Options struct {
	// Steps are the Go steps that the pipeline may name with use.
	Steps []step.Definition

	// StateDir is where state is kept, so that a stopped run resumes. By default a
	// finite pipeline keeps none, and a live one uses .garnish/NAME beside its file.
	StateDir string
	// UntilEnd stops a live pipeline where its inputs ended when it started.
	UntilEnd bool
	// From is the path of a savepoint to start from. The state must be empty,
	// unless it was started from that savepoint, and then From does nothing.
	From string
	// Reset names steps, tables, inputs and outputs whose state is discarded.
	// Repeating the same names in the next run does nothing.
	Reset []string
	// ReplayFrom moves every input topic to its first record at or after a time.
	// Repeating the same time in the next run does nothing.
	ReplayFrom time.Time
	// Skip has the positions of events to leave out, as errors print them.
	Skip []string

	// Workers is how many batches are worked on at once; by default, one per core.
	Workers int
	// MemoryLimit is the bytes beyond which tables and state go to disk; by default
	// it follows the container's limit. It leaves the garbage collector alone: a
	// program that must stay near it should also call debug.SetMemoryLimit.
	MemoryLimit int64

	// Listen is where to serve the dashboard, metrics, probes and API while the run
	// lasts: HOST:PORT, or :PORT for loopback. The address is logged.
	Listen string
	// Token is asked of every request but the probes. An address that other
	// machines can reach is refused without one. With none, data is served only
	// to the account that runs the program.
	Token string
	// Advertise is where clients reach this instance: HOST:PORT, or a URL. On Kafka,
	// other instances send there those who ask about its keys.
	Advertise string

	// Stdin and Stdout are what the file "-" means; by default, the process's own.
	// A stop delivers all that was read from Stdin. A Read that is blocked then is given
	// half a second, and what it returns later is lost; the pipes of os and io lose nothing.
	Stdin  io.Reader
	Stdout io.Writer
	// Logger takes warnings and news of tables; by default, slog.Default().
	// Keys are masked in them, and are whole in the summary.
	Logger *slog.Logger
}

// Run runs the pipeline until its inputs end or ctx does. The end of ctx is a
// clean stop, not an error. After a bad event, all before it has been written.
//
// The summary is nil if the run ended before its tables were ready. The error
// wraps [Problems] if the pipeline does not fit its sources or its state.
func (p *Pipeline) Run(ctx context.Context, options Options) (*Summary, error) {
	job, closeServer, err := p.newJob(options)
	if err != nil {
		return nil, err
	}
	defer closeServer()
	return job.Run(ctx)
}

// newJob returns a job that has yet to run, and is being served if the options ask for that.
func (p *Pipeline) newJob(options Options) (job *launch.Job, closeServer func(), err error) {
	if err := options.check(); err != nil {
		return nil, nil, err
	}
	if options.Advertise != "" {
		options.Advertise, err = server.ParseAdvertised(options.Advertise)
		if err != nil {
			return nil, nil, fmt.Errorf("garnish: Advertise: %w", err)
		}
	}
	job, err = launch.New(p.spec, launch.Options{
		Options:  plan.Options{Steps: options.Steps, Skip: options.Skip, Log: masking(options.Logger)},
		StateDir: options.StateDir, From: options.From, UntilEnd: options.UntilEnd, Reset: options.Reset,
		ReplayFrom: options.ReplayFrom, Advertise: options.Advertise,
		Workers: options.Workers, MemoryLimit: options.MemoryLimit,
		Stdin: options.Stdin, Stdout: options.Stdout,
	})
	if err != nil || options.Listen == "" {
		return job, func() {}, err
	}
	endpoint, err := server.NewEndpoint(options.Listen, options.Token)
	if err != nil {
		return nil, nil, fmt.Errorf("garnish: Listen: %w", err)
	}
	served, err := server.Serve(endpoint, job.Monitor())
	if err != nil {
		return nil, nil, fmt.Errorf("garnish: Listen: %w", err)
	}
	return job, served.Close, nil
}

func (o *Options) check() error {
	if o.Workers < 0 {
		return fmt.Errorf("garnish: Workers is %d", o.Workers)
	}
	if o.MemoryLimit != 0 && o.MemoryLimit < memory.MinLimit {
		return fmt.Errorf("garnish: MemoryLimit must be at least %d bytes", memory.MinLimit)
	}
	if err := config.CheckPath(o.StateDir); err != nil {
		return fmt.Errorf("garnish: StateDir: %w", err)
	}
	return nil
}

func masking(log *slog.Logger) *slog.Logger {
	return slog.New(report.Redacting(cmp.Or(log, slog.Default()).Handler(), report.Mask))
}
