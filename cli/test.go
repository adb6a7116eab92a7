package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/cases"
	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
)

func newTest(program Program) *cobra.Command {
	var only string
	command := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run your own cases against a pipeline",
		Long: `Run cases of rows, events, moves of the clock and expected outputs, in memory and
with no sources. FILE is a pipeline, whose cases are beside it in NAME.test.yaml;
or a file of cases; or a folder, which stands for all such files under it.
A pipeline in a folder is skipped if it uses Go steps or connectors, and this program has none.`,
		Example: `  garnish test pipeline.yaml
  garnish test . --case "late row"`,
		Args: func(command *cobra.Command, args []string) error {
			return takes("a pipeline FILE, a file of cases or a folder")(command, args[:min(len(args), 1)])
		},
		ValidArgsFunction: completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			suites, err := loadSuites(command.OutOrStdout(), args, program)
			if err != nil {
				return err
			}
			return runSuites(command, suites, only, launch.Options{Options: plan.Options{Steps: program.Steps, Log: slog.New(newConsole(true))}})
		},
	}
	command.Flags().StringVar(&only, "case", "", "run only the cases whose names contain `TEXT`")
	return command
}

// loadSuites passes over what a folder holds for other programs, and says so.
func loadSuites(out io.Writer, args []string, program Program) (suites []*cases.Suite, faults error) {
	for _, arg := range args {
		paths, err := cases.Find(arg, program.Connectors)
		faults = errors.Join(faults, err)
		for _, path := range paths {
			if isFolder(arg) && !program.hasConnectors() && cases.UsesConnectors(path) {
				fmt.Fprintf(out, "skip  %s: its pipeline uses connectors in Go; test it with the program that has them\n", path)
				continue
			}
			suite, err := cases.Load(path, program.Connectors)
			if err == nil && len(program.Steps) == 0 && isFolder(arg) && config.UsesGoSteps(suite.Pipeline) {
				fmt.Fprintf(out, "skip  %s: its pipeline uses Go steps; test it with the program that has them\n", path)
				continue
			}
			suites = append(suites, suite)
			faults = errors.Join(faults, err)
		}
	}
	if suites == nil && faults == nil {
		faults = errors.New("no cases are left that this program can run")
	}
	return suites, faults
}

// checkNames refuses what check would for a misspelt name. Files that cannot be
// read are no matter here, since cases bring their own events and rows.
func checkNames(command *cobra.Command, pipeline *config.Pipeline, options launch.Options) error {
	options.Log = slog.New(slog.DiscardHandler)
	if problems, ok := errors.AsType[config.Problems](inspect.CheckNames(command.Context(), pipeline, options)); ok {
		return problems
	}
	return nil
}

func runSuites(command *cobra.Command, suites []*cases.Suite, only string, options launch.Options) error {
	out := command.OutOrStdout()
	ran := 0
	broken := 0
	for _, suite := range suites {
		if err := checkNames(command, suite.Pipeline, options); err != nil {
			return err
		}
		for i := range suite.Cases {
			c := &suite.Cases[i]
			if !strings.Contains(c.Name, only) {
				continue
			}
			failures, err := suite.Run(command.Context(), c, options.Options)
			if err != nil {
				return failed(err)
			}
			verdict := "ok  "
			ran++
			if failures != nil {
				verdict = "FAIL"
				broken++
			}
			fmt.Fprintf(out, "%s  %s: %s\n", verdict, c.Place, c.Name)
			for _, failure := range failures {
				fmt.Fprintf(out, "      %s: %s\n", failure.Place, strings.ReplaceAll(failure.Text, "\n", "\n        "))
			}
		}
	}
	switch {
	case ran == 0:
		return fmt.Errorf("no case has %q in its name", only)
	case broken > 0:
		return failed(fmt.Errorf("%d of %d cases failed", broken, ran))
	}
	_, err := fmt.Fprintf(out, "%d of %[1]d cases passed\n", ran)
	return failed(err)
}
