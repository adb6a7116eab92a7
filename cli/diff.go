package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/inspect"
)

func newDiff(program Program) *cobra.Command {
	var (
		proposal    inspect.Proposal
		tables      []string
		asJSON      bool
		memoryLimit string
	)
	command := &cobra.Command{
		Use:   "diff FILE --table NAME=CANDIDATE",
		Short: "Show what a new version of a table would change",
		Long: `Run sample events through the pipeline in FILE twice, with a table as it is and
with the file CANDIDATE in its place, and show how many events would change, by
field, by rule and by output. No output, state or group offset is touched.`,
		Example: `  garnish diff pipeline.yaml --table rules=new-rules.yaml
  garnish diff pipeline.yaml --table customers=new.csv --events yesterday.jsonl`,
		Args:              takes("a pipeline FILE"),
		ValidArgsFunction: completePipeline,
		RunE: func(command *cobra.Command, args []string) (err error) {
			proposal.Candidates, err = parseCandidates(tables)
			if err != nil {
				return err
			}
			if proposal.Limit < 1 || proposal.Examples < 0 {
				return errors.New("--limit must be at least 1, and --examples at least 0")
			}
			pipeline, options, err := loadForQuestion(args[0], memoryLimit, program)
			if err != nil {
				return err
			}
			report, err := inspect.Diff(command.Context(), pipeline, options, proposal)
			return answer(command, report, err, asJSON)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&tables, "table", nil, "a table and the file to try in its place, as `NAME=CANDIDATE`; may be repeated")
	flags.StringVar(&proposal.Events, "events", "", "take the sample from `FILE`, or - for standard input, and not from the inputs")
	flags.StringVar(&proposal.Input, "input", "", "read only the input of this `NAME`, or have --events stand in for it")
	flags.IntVar(&proposal.Limit, "limit", 10_000, "read the first `N` events of each input")
	flags.IntVar(&proposal.Examples, "examples", 5, "show up to `N` of the events that change")
	flags.BoolVar(&asJSON, "json", false, "answer in JSON")
	registerMemoryLimit(command, &memoryLimit)
	must(command.MarkFlagRequired("table"))
	return command
}

func parseCandidates(flags []string) (map[string]string, error) {
	candidates := map[string]string{}
	for _, flag := range flags {
		name, file, _ := strings.Cut(flag, "=")
		switch {
		case name == "" || file == "":
			return nil, fmt.Errorf("--table takes NAME=CANDIDATE, such as rules=new-rules.yaml, and not %q", flag)
		case candidates[name] != "":
			return nil, fmt.Errorf("--table names %s twice", name)
		}
		candidates[name] = file
	}
	return candidates, nil
}
