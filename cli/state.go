package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/stateadmin"
)

func newState(program Program) *cobra.Command {
	f := newArchiveFlags(program)
	command := &cobra.Command{
		Use:   "state",
		Short: "Look at, delete, export and import state",
		Long: `Work with the state of a stopped pipeline, on either runner.

Each command takes the pipeline's FILE, with the --state that its run was given,
if any. For the local runner, --state DIR alone will do. A STEP is named as
garnish state list shows it, or by its kind if there is only one of that kind.`,
		Example: `  garnish state list pipeline.yaml
  garnish state get pipeline.yaml features:card 4711
  garnish state export --state /var/lib/garnish > state.jsonl`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 && f.options.StateDir == "" {
				return command.Help()
			}
			if len(args) > 0 && !looksLikePipeline(args[0]) && !isFolder(args[0]) {
				return fmt.Errorf("garnish state has no command %q; it has list, get, delete, export and import", args[0])
			}
			return f.list(command, args)
		},
	}
	f.register(command)
	command.AddCommand(f.newList(), f.newGet(), f.newDelete(), f.newExport(), f.newImport())
	return command
}

func (f *archiveFlags) newList() *cobra.Command {
	return &cobra.Command{
		Use:               "list FILE [STEP]",
		Aliases:           []string{"ls", "keys"},
		Short:             "List the steps that keep state, or one step's keys",
		ValidArgsFunction: f.completeStep,
		RunE:              f.list,
	}
}

func (f *archiveFlags) list(command *cobra.Command, args []string) error {
	archive, args, err := f.open(command, args, 1)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		return archiveError(archive.Keys(command.Context(), command.OutOrStdout(), args[0]))
	}
	counts, err := archive.Count(command.Context())
	if err != nil {
		return failed(err)
	}
	table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STEP\tKIND\tKEY\tKEYS\tTIMERS\tPARKED")
	for _, c := range counts {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\n", c.ID, cmp.Or(c.Kind, "-"), cmp.Or(strings.Join(c.Key, ","), "-"), c.Keys, c.Timers, c.Parked)
	}
	return failed(table.Flush())
}

// onKey returns the RunE of a command that takes a step and a key.
func (f *archiveFlags) onKey(act func(command *cobra.Command, archive *stateadmin.Archive, name string, key []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		archive, args, err := f.open(command, args, math.MaxInt)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return fmt.Errorf("%s needs a STEP and a KEY", command.CommandPath())
		}
		return archiveError(act(command, archive, args[0], args[1:]))
	}
}

func (f *archiveFlags) newGet() *cobra.Command {
	var raw bool
	command := &cobra.Command{
		Use:               "get FILE STEP KEY...",
		Short:             "Show one key's state",
		Long:              "Show one key's state as JSON. A key of several fields takes one argument for each.",
		ValidArgsFunction: f.completeStep,
		RunE: f.onKey(func(command *cobra.Command, archive *stateadmin.Archive, name string, key []string) error {
			return archive.Get(command.Context(), command.OutOrStdout(), name, key, raw)
		}),
	}
	command.Flags().BoolVar(&raw, "raw", false, "show the key's lines of an export, which import takes back")
	return command
}

func (f *archiveFlags) newDelete() *cobra.Command {
	return &cobra.Command{
		Use:               "delete FILE STEP KEY...",
		Short:             "Delete one key's state and timers",
		Long:              "Delete one key's state and timers. A key of several fields takes one argument for each.",
		ValidArgsFunction: f.completeStep,
		RunE: f.onKey(func(command *cobra.Command, archive *stateadmin.Archive, name string, key []string) error {
			return archive.Delete(command.Context(), name, key)
		}),
	}
}

func (f *archiveFlags) newExport() *cobra.Command {
	var (
		steps  []string
		output string
		force  bool
	)
	command := &cobra.Command{
		Use:   "export FILE [PATH]",
		Short: "Write the state as JSON Lines",
		Long:  "Write the state, timers, parked events and positions as JSON Lines, to PATH or to standard output.",
		RunE: func(command *cobra.Command, args []string) error {
			archive, args, err := f.open(command, args, 1)
			if err != nil {
				return err
			}
			path, err := destination(args, output)
			if err != nil {
				return err
			}
			return f.writeTo(command, cmp.Or(path, "-"), force, func(w io.Writer) error { return archive.Export(command.Context(), w, steps) })
		},
	}
	command.Flags().StringArrayVar(&steps, "step", nil, "write only this `STEP`, and no positions")
	command.Flags().StringVarP(&output, "output", "o", "", "another way to give `PATH`")
	command.Flags().BoolVar(&force, "force", false, "replace a file that is at PATH")
	must(command.RegisterFlagCompletionFunc("step", f.completeStep))
	return command
}

func (f *archiveFlags) newImport() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE [PATH]",
		Short: "Read state from JSON Lines",
		Long: `Read JSON Lines, as export writes them, from PATH or from standard input.

Each key that they name is replaced, with its timers, and so are the parked events
of each join that they name. All else stays. Positions are taken only into state
that has never run. If a line is wrong, nothing is changed.`,
		RunE: func(command *cobra.Command, args []string) error {
			archive, args, err := f.open(command, args, 1)
			if err != nil {
				return err
			}
			lines := io.NopCloser(command.InOrStdin())
			name := "standard input"
			if len(args) == 1 && args[0] != "-" {
				name = args[0]
				lines, _, err = f.openPath(command.Context(), name)
				if err != nil {
					return err
				}
			}
			records, err := archive.Import(command.Context(), lines, name)
			err = errors.Join(err, lines.Close())
			if err == nil {
				fmt.Fprintf(command.ErrOrStderr(), "imported %s (values, timers and parked events: %d)\n", name, records)
			}
			return failed(err)
		},
	}
}

// completeStep offers pipeline files, and then the steps of the one that is named.
func (f *archiveFlags) completeStep(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completePipeline(command, args, typed)
	}
	archive, _, err := f.open(command, args, 0)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return archive.StepIDs(), cobra.ShellCompDirectiveNoFileComp
}
