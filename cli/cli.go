// Package cli is the garnish command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/step"
)

// The exit statuses.
const (
	statusDone   = 0
	statusFailed = 1
	statusWrong  = 2
)

// Program is the garnish command, with what a program adds to it in Go.
type Program struct {
	// Steps are the Go steps that a pipeline may name with use.
	Steps []step.Definition
	// Connectors are the sources, fetchers and sinks that a pipeline may name with
	// use, and the functions that its expressions may call.
	Connectors connector.Registry
}

// Main is [Program.Main] for a program that adds only steps.
func Main(steps ...step.Definition) int { return Program{Steps: steps}.Main() }

// Main runs the command in os.Args and returns the process's exit status: 0 if
// it is done or was stopped cleanly, 1 if it failed while running, and 2 if the
// command line or the pipeline is wrong.
func (p Program) Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	signal.Ignore(syscall.SIGPIPE)

	command, err := newRoot(p).ExecuteContextC(ctx)
	if err == nil || errors.Is(err, syscall.EPIPE) && isPipe(os.Stdout) {
		return statusDone // like any filter, we stop when our reader has
	}
	format := logFormatOf(command)
	format.printError(err.Error())
	if _, wrong := errors.AsType[config.Problems](err); wrong {
		return statusWrong
	}
	if _, failed := errors.AsType[*runError](err); failed {
		return statusFailed
	}
	format.printError(fmt.Sprintf("Run '%s --help' for usage.", command.CommandPath()))
	return statusWrong
}

func (p Program) hasConnectors() bool {
	c := p.Connectors
	return len(c.Sources)+len(c.Fetchers)+len(c.Sinks)+len(c.Destinations)+len(c.Functions) > 0
}

func (p Program) load(path string) (*config.Pipeline, error) {
	return config.Loader{Connectors: p.Connectors}.Load(path)
}

// runError marks an error as not being the command line's fault.
type runError struct{ error }

func (e *runError) Unwrap() error { return e.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return &runError{err}
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

func newRoot(program Program) *cobra.Command {
	root := &cobra.Command{
		Use:   "garnish",
		Short: "Add reference data to events",
		Long: `Garnish joins events with reference tables. Every table is loaded before the
first event is read, and every miss says why it missed.`,
		Example: `  garnish join orders.jsonl customers.csv --key customer_id=id
  garnish run pipeline.yaml`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: checkPathFlags,
	}
	root.AddCommand(newRun(program), newJoin(), newDemo(), newCheck(program), newState(program), newSlots(program), newSavepoint(program), newExplain(program), newTest(program), newDiff(program))
	root.AddCommand(newInit(), newSchema())
	return root
}

// takes checks that a command has exactly these arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.CommandPath(), names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("%s does not expect %q; quote a glob so that the shell leaves it alone", command.CommandPath(), args[len(names)])
		}
		return nil
	}
}

func completePipeline(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

// must is for mistakes in setting up the commands, which any run would show.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
