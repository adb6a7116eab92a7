package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/scaffold"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/file"
)

func newInit() *cobra.Command {
	var (
		output string
		saved  savedAs
	)
	command := &cobra.Command{
		Use:   "init EVENTS TABLE...",
		Short: "Draft a pipeline from a file of events and its tables",
		Long: `Sample the files, find the keys that are likely to join them, and write a
commented pipeline to standard output. Each may be a file or a quoted glob.

` + savedAsHelp,
		Example: `  garnish init orders.jsonl customers.csv rates.csv -o pipeline.yaml`,
		Args: func(command *cobra.Command, args []string) error {
			return takes("a file of EVENTS", "a TABLE file")(command, args[:min(len(args), 2)])
		},
		RunE: func(command *cobra.Command, args []string) error {
			files, err := filesToSample(args, filepath.Dir(output), saved)
			if err != nil {
				return err
			}
			draft, err := scaffold.New(command.Context(), files[0], files[1:])
			if err != nil {
				return failed(err)
			}
			for _, table := range draft.Unjoined {
				command.PrintErrf("%s: no key was found that joins this table, so the pipeline has it only in a comment\n", table.Path)
			}
			return writeDraft(command, draft.YAML, output)
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "-", "write to this `FILE`, which must not exist")
	saved.register(command)
	return command
}

// filesToSample spells relative paths from the folder that the pipeline will be in.
func filesToSample(paths []string, folder string, saved savedAs) (files []scaffold.File, err error) {
	sources, err := saved.sources(paths...)
	if err != nil {
		return nil, err
	}
	folder, err = filepath.Abs(folder)
	if err != nil {
		return nil, failed(err)
	}
	for i, path := range paths {
		info, err := os.Stat(path)
		isStream := err == nil && !info.Mode().IsRegular() && !info.IsDir()
		if path == "-" || isStream {
			return nil, fmt.Errorf("%s can be read only once; save some of it to a file, and name that", path)
		}
		written, err := filepath.Abs(path)
		if err != nil {
			return nil, failed(err)
		}
		relative, err := filepath.Rel(folder, written)
		if s3url.Is(path) {
			written = path
		} else if err == nil && !filepath.IsAbs(path) {
			written = relative
		}
		files = append(files, scaffold.File{Name: nameOf(path), Path: path, Written: filepath.ToSlash(written), Saved: sources[i]})
	}
	return files, nil
}

func writeDraft(command *cobra.Command, text, output string) error {
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
	if output == "-" {
		return failed(write(command.OutOrStdout()))
	}
	err := file.WriteWhole(output, false, write)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file with -o", output)
	}
	return failed(err)
}
