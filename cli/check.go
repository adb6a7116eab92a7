package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/stateadmin"
	"example.com/garnish/internal/config"
)

func newCheck(program Program) *cobra.Command {
	var (
		connect     bool
		memoryLimit string
	)
	options := launch.Options{Options: plan.Options{Steps: program.Steps}}
	command := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a pipeline without running it",
		Long: `Report everything that is wrong with the pipeline in FILE, each with its line
and column. The names that it reads are checked against a sample of its local
files. No output and no state is changed.`,
		Example: `  garnish check pipeline.yaml
  garnish check pipeline.yaml --connect`,
		Args:              takes("a pipeline FILE"),
		ValidArgsFunction: completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			pipeline, err := program.load(args[0])
			if err != nil {
				return err
			}
			options.MemoryLimit, err = limitMemory(memoryLimit)
			if err != nil {
				return err
			}
			options.Log = slog.New(newConsole(true))
			return failed(check(command, pipeline, options, connect))
		},
	}
	command.Flags().BoolVar(&connect, "connect", false, "also load the tables, and show how well a sample of the events matches them")
	command.Flags().StringVar(&options.StateDir, "state", "", "say what this pipeline would do to the state in `DIR`")
	registerMemoryLimit(command, &memoryLimit)
	must(command.MarkFlagDirname("state"))
	return command
}

func check(command *cobra.Command, pipeline *config.Pipeline, options launch.Options, connect bool) error {
	out := command.OutOrStdout()
	job, err := launch.New(pipeline, options)
	if err != nil {
		return err
	}
	if options.StateDir != "" {
		findings, err := stateadmin.CheckEdit(command.Context(), job.Plan(), options.StateDir)
		if err != nil {
			return err
		}
		for _, finding := range findings {
			fmt.Fprintln(out, finding)
		}
	}
	if connect {
		summary, err := inspect.Try(command.Context(), pipeline, options)
		if err != nil || summary == nil {
			return err
		}
		fmt.Fprint(out, summaryFor(out, summary))
	} else {
		inspect.WarnOfAbsentFiles(job.Plan())
		if err := inspect.CheckNames(command.Context(), pipeline, options); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(out, "%s: ok\n", config.Path(pipeline))
	return err
}
