package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

// runFlags are the flags of every command that runs a pipeline.
type runFlags struct {
	options     launch.Options
	memoryLimit string
	report      string
	quiet       bool
	logFormat   logFormat
	listen      listenFlags
	advertise   string
}

func (f *runFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.options.Workers, "workers", 0, "work on `N` batches at once (default: one per core)")
	registerMemoryLimit(command, &f.memoryLimit)
	flags.StringVar(&f.report, "report", "", "write the summary to this `FILE` as JSON (- is standard output)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print only warnings and errors")
	f.logFormat.register(command)
	f.listen.register(command)
	flags.StringVar(&f.advertise, "advertise", "", "have other instances redirect questions about this one's keys to this `ADDRESS`")
}

func newRun(program Program) *cobra.Command {
	f := runFlags{options: launch.Options{Options: plan.Options{Steps: program.Steps}}}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a pipeline",
		Long: `Run the pipeline in FILE.

A pipeline whose inputs are plain files or queries runs to their end. One that
reads a topic or standard input, or follows a file, is live: its tables are kept
up to date, misses can wait for their rows, and Ctrl-C stops it cleanly.

One that goes from topics to topics is shared between all the instances that run
it. Give each its own --state.`,
		Example: `  garnish run pipeline.yaml
  garnish run pipeline.yaml --state /var/lib/garnish --memory-limit 512MiB`,
		Args:              takes("a pipeline FILE"),
		ValidArgsFunction: completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			pipeline, err := program.load(args[0])
			if err != nil {
				return err
			}
			return f.run(command, pipeline)
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.options.StateDir, "state", "", "keep state in `DIR`, so that a stopped run resumes (default when live: .garnish/NAME beside FILE)")
	flags.BoolVar(&f.options.UntilEnd, "until-end", false, "stop a live pipeline where its inputs end now")
	flags.StringVar(&f.options.From, "from", "", "start empty state from this `SAVEPOINT`, once")
	flags.StringArrayVar(&f.options.Reset, "reset", nil, "discard the state of the step, table, input or output with this `NAME`, once")
	flags.Func("replay-from", "read the input topics again from this `TIME`, once", func(text string) (err error) {
		f.options.ReplayFrom, err = parseTime(text)
		return err
	})
	flags.StringArrayVar(&f.options.Skip, "skip", nil, "leave out the event at this `POSITION`, as an error prints it")
	must(command.MarkFlagDirname("state"))
	return command
}

func (f *runFlags) run(command *cobra.Command, pipeline *config.Pipeline) (err error) {
	if command.Flags().Changed("workers") && f.options.Workers < 1 {
		return errors.New("--workers must be at least 1")
	}
	f.options.Advertise, err = f.listen.advertised(f.advertise)
	if err != nil {
		return err
	}
	f.options.MemoryLimit, err = limitMemory(f.memoryLimit)
	if err != nil {
		return err
	}
	defer keepHeadroom(f.options.MemoryLimit)()
	f.options.Workers = cmp.Or(f.options.Workers, reserveProcessor())
	console := newConsole(f.quiet)
	f.options.Log = f.logFormat.logger(console)
	job, err := launch.New(pipeline, f.options)
	if err != nil {
		return failed(err)
	}
	victim := job.Clashes().WouldOverwrite(f.report)
	if f.report != "" && victim != "" {
		return fmt.Errorf("--report would overwrite %s", victim)
	}
	if err := prepareReport(f.report); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	server, err := f.listen.serve(job)
	if err != nil {
		return err
	}
	if server != nil {
		defer server.Close()
	}
	summary, err := f.watch(command.Context(), job, console, pipeline)
	if errors.Is(err, syscall.EPIPE) && connectors.AnyOutput(pipeline, func(t connectors.OutputTraits) bool { return !t.Stdout() }) {
		err = errors.New("an output's reader went away before the end, so the other outputs are incomplete")
	}
	if summary == nil { // an earlier run's report must not pass for this one's
		summary = &report.Summary{Pipeline: pipeline.Name, Tables: []report.Table{}, Joins: []report.Join{}, Outputs: []report.Output{}}
	} else if err == nil && !f.quiet {
		f.logFormat.printSummary(summary)
	}
	return failed(errors.Join(err, writeReport(f.report, summary)))
}

func (f *runFlags) watch(ctx context.Context, job *launch.Job, console *console, pipeline *config.Pipeline) (*report.Summary, error) {
	if !f.quiet && f.logFormat == textLogs && hasRoomForBar(pipeline) {
		defer console.showProgress(job.Progress)()
	}
	return job.Run(ctx)
}

// parseTime reads a time as a source's start does, with no zone meaning UTC.
func parseTime(text string) (time.Time, error) {
	at, err := config.StartTime(&config.Source{Start: text})
	if err != nil || text == "" {
		return time.Time{}, errors.New("give a time such as 2024-05-01T00:00:00Z, or earliest or latest")
	}
	return at.Std(), nil
}
