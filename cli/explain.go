package cli

import (
	"io"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/format/stream"
)

func newExplain(program Program) *cobra.Command {
	var (
		question    explain.Question
		text        string
		asJSON      bool
		memoryLimit string
		stateDir    string
	)
	command := &cobra.Command{
		Use:   "explain FILE --event JSON",
		Short: "Show one event's way through the steps",
		Long: `Load the tables of the pipeline in FILE and follow one event through its steps:
each key, row and version, the rules that fired, and why a miss missed. No input
is read, and no output and no state is changed.`,
		Example: `  garnish explain pipeline.yaml --event '{"customer_id": "C7"}'
  head -1 orders.jsonl | garnish explain pipeline.yaml --event - --json`,
		Args:              takes("a pipeline FILE"),
		ValidArgsFunction: completePipeline,
		RunE: func(command *cobra.Command, args []string) error {
			pipeline, options, err := loadForQuestion(args[0], memoryLimit, program)
			if err != nil {
				return err
			}
			options.StateDir = stateDir
			question.Event = []byte(text)
			if text == "-" {
				question.Event, err = io.ReadAll(io.LimitReader(command.InOrStdin(), stream.MaxRecordBytes))
				if err != nil {
					return failed(err)
				}
			}
			explanation, err := inspect.Explain(command.Context(), pipeline, options, question)
			return answer(command, explanation, err, asJSON)
		},
	}
	flags := command.Flags()
	flags.StringVar(&text, "event", "", "the event as a `JSON` object, or - to read it from standard input")
	flags.StringVar(&question.Input, "input", "", "the `NAME` of the input that it comes from, if there are several")
	flags.StringVar(&question.Key, "key", "", "its message `KEY`, if the input is a topic")
	flags.StringVar(&stateDir, "state", "", "the `DIR` that the run was given, to show why an input with correct has revised the event")
	flags.BoolVar(&asJSON, "json", false, "answer in JSON")
	registerMemoryLimit(command, &memoryLimit)
	must(command.MarkFlagRequired("event"))
	return command
}
