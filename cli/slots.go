package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/stateadmin"
)

func newSlots(program Program) *cobra.Command {
	command := &cobra.Command{
		Use:   "slots",
		Short: "List and remove a pipeline's replication slots in PostgreSQL",
		Long: `Work with the replication slots through which a pipeline follows PostgreSQL tables.

A database keeps its log for a slot, also while the pipeline is stopped. So drop
the slots of a pipeline that is not going to run again.`,
		Example: `  garnish slots list pipeline.yaml
  garnish slots drop pipeline.yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("garnish slots has no command %q; it has list and drop", args[0])
			}
			return command.Help()
		},
	}
	command.AddCommand(&cobra.Command{
		Use:               "list FILE",
		Aliases:           []string{"ls"},
		Short:             "List the slots, and how much log each holds",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completePipeline,
		RunE:              program.listSlots,
	}, &cobra.Command{
		Use:   "drop FILE [SLOT...]",
		Short: "Remove the slots, and the publications that Garnish made for them",
		Long: `Remove the named slots, or else all of the pipeline's, whatever their state folder.
A slot that is in use is refused.

The next run loads its tables again. An input cannot go on, and needs --reset.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completePipeline,
		RunE:              program.dropSlots,
	})
	return command
}

func (p Program) openSlots(path string) (*stateadmin.Slots, error) {
	pipeline, err := p.load(path)
	if err != nil {
		return nil, err
	}
	slots, err := stateadmin.OpenSlots(pipeline, plan.Options{Steps: p.Steps, Log: slog.New(newConsole(false))})
	return slots, failed(err)
}

func (p Program) listSlots(command *cobra.Command, args []string) error {
	slots, err := p.openSlots(args[0])
	if err != nil {
		return err
	}
	all, err := slots.List(command.Context())
	if err != nil && len(all) == 0 {
		return failed(err)
	}
	table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SLOT\tDATABASE\tSTATE\tLAG_BYTES\tRETAINED_BYTES")
	for _, slot := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", slot.Name, slot.Database, stateOf(slot), slot.LagBytes, slot.RetainedBytes)
	}
	return failed(errors.Join(table.Flush(), err))
}

func stateOf(slot stateadmin.Slot) string {
	switch {
	case slot.Lost:
		return "lost"
	case slot.Temporary:
		return "temporary"
	case slot.Process != 0:
		return "active"
	}
	return "idle"
}

func (p Program) dropSlots(command *cobra.Command, args []string) error {
	slots, err := p.openSlots(args[0])
	if err != nil {
		return err
	}
	dropped, err := slots.Drop(command.Context(), args[1:])
	for _, what := range dropped {
		fmt.Fprintln(command.OutOrStdout(), "dropped", what)
	}
	if err == nil && dropped == nil {
		fmt.Fprintln(command.OutOrStdout(), "the pipeline has no slots")
	}
	return failed(err)
}
