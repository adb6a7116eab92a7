package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/config"
)

// pathFlags are the flags, of any command, that name a file or a folder.
var pathFlags = []string{"state", "report", "from", "output", "token-file"}

func checkPathFlags(command *cobra.Command, _ []string) error {
	for _, name := range pathFlags {
		flag := command.Flags().Lookup(name)
		if flag == nil {
			continue
		}
		if err := config.CheckPath(flag.Value.String()); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}
