package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/run/savepoint"
)

func newSavepoint(program Program) *cobra.Command {
	var (
		f      = newArchiveFlags(program)
		output string
		force  bool
	)
	command := &cobra.Command{
		Use:   "savepoint FILE PATH",
		Short: "Save a stopped pipeline's state in one file",
		Long: `Write the state, timers, parked events and positions of the stopped pipeline in
FILE to PATH, which may be s3://BUCKET/KEY. garnish run --from PATH starts from
there, with any number of workers or tasks and on either runner.

The local runner's state can be named by --state alone. A pipeline on Kafka is
read from its changelogs, and must have been drained with --until-end.`,
		Example: `  garnish savepoint pipeline.yaml monday.savepoint
  garnish savepoint --state /var/lib/garnish monday.savepoint
  garnish run pipeline.yaml --state /var/lib/garnish-2 --from monday.savepoint`,
		RunE: func(command *cobra.Command, args []string) error {
			archive, args, err := f.open(command, args, 1)
			if err != nil {
				return err
			}
			path, err := destination(args, output)
			switch {
			case err != nil:
				return err
			case path == "":
				return errors.New("garnish savepoint needs the PATH to write")
			case force && f.isOtherFile(command.Context(), path):
				return fmt.Errorf("%s is not a savepoint, so --force does not replace it", path)
			}
			var header savepoint.Header
			if err := f.writeTo(command, path, force, func(w io.Writer) (err error) {
				header, err = archive.Save(command.Context(), w)
				return err
			}); err != nil {
				return err
			}
			fmt.Fprintf(command.ErrOrStderr(), "saved to %s (steps with state: %d, tables with history: %d)\n", path, len(header.Steps), len(header.Tables))
			return nil
		},
	}
	f.register(command)
	command.Flags().StringVarP(&output, "output", "o", "", "another way to give `PATH`")
	command.Flags().BoolVar(&force, "force", false, "replace a savepoint that is at PATH")
	return command
}

// isOtherFile reports whether path holds something, and no savepoint.
func (f *archiveFlags) isOtherFile(ctx context.Context, path string) bool {
	content, size, err := f.openPath(ctx, path)
	if err != nil {
		return false
	}
	defer content.Close()
	if size == 0 {
		return false
	}
	_, _, err = savepoint.Version(content)
	return errors.Is(err, savepoint.ErrForeign)
}
