package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/cases"
	"example.com/garnish/internal/config"
)

var schemas = map[string]func() []byte{"pipeline": config.Schema, "rules": config.RuleSchema, "cases": cases.Schema}

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [pipeline|rules|cases]",
		Short: "Print the JSON Schema of pipelines, rules or test cases, for editors",
		Long: `Print the JSON Schema with which an editor completes and checks a file: by
default, a pipeline. Save it beside the file, and make this the file's first line:

  # yaml-language-server: $schema=garnish.schema.json`,
		Example: `  garnish schema > garnish.schema.json
  garnish schema rules > rules.schema.json`,
		ValidArgs: slices.Sorted(maps.Keys(schemas)),
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			kind := "pipeline"
			if len(args) > 0 {
				kind = args[0]
			}
			_, err := command.OutOrStdout().Write(schemas[kind]())
			return failed(err)
		},
	}
}
