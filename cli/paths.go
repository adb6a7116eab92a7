package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
)

// pathFlags are the flags, of any command, that name a file or a folder.
var pathFlags = []string{"state", "report", "from", "output", "token-file"}

func checkPathFlags(command *cobra.Command, _ []string) error {
	for _, name := range pathFlags {
		flag := command.Flags().Lookup(name)
		if flag == nil || s3url.Is(flag.Value.String()) && mayBeObject(command, name) {
			continue
		}
		if err := config.CheckPath(flag.Value.String()); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}

// mayBeObject reports whether a flag names a savepoint or an export, which may be in S3.
func mayBeObject(command *cobra.Command, flag string) bool {
	return flag == "from" || flag == "output" && (command.Name() == "savepoint" || command.Name() == "export")
}
