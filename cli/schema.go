package cli

import (
	"github.com/spf13/cobra"

	"example.com/garnish/internal/config"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of pipeline files, for editors",
		Long: `Print the JSON Schema with which an editor completes and checks a pipeline file.
Save it beside the pipeline, and make this the pipeline's first line:

  # yaml-language-server: $schema=garnish.schema.json`,
		Example: `  garnish schema > garnish.schema.json`,
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := command.OutOrStdout().Write(config.Schema())
			return failed(err)
		},
	}
}
