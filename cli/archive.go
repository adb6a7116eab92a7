package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/stateadmin"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
)

// archiveFlags find the state that a command is about: by a pipeline file, by a
// folder, or by both.
type archiveFlags struct {
	program Program
	options stateadmin.Options
	s3      config.S3 // the pipeline's, once it is open
}

func newArchiveFlags(program Program) *archiveFlags {
	return &archiveFlags{program: program, options: stateadmin.Options{Options: plan.Options{Steps: program.Steps}}}
}

func (f *archiveFlags) register(command *cobra.Command) {
	command.PersistentFlags().StringVar(&f.options.StateDir, "state", "", "the `DIR` that the run was given (default: .garnish/NAME beside FILE)")
	must(command.MarkPersistentFlagDirname("state"))
}

// open takes the pipeline or the folder from the start of args, and returns the
// rest, of which there may be maxRest.
func (f *archiveFlags) open(command *cobra.Command, args []string, maxRest int) (archive *stateadmin.Archive, rest []string, err error) {
	var pipeline *config.Pipeline
	options := f.options
	options.Log = slog.New(newConsole(false))
	switch {
	case options.StateDir != "" && len(args) <= maxRest && (len(args) == 0 || !looksLikePipeline(args[0])):
	case len(args) == 0:
		return nil, nil, fmt.Errorf("%s needs a pipeline FILE, or --state DIR", command.CommandPath())
	case options.StateDir == "" && isFolder(args[0]):
		options.StateDir = args[0]
		args = args[1:]
	default:
		pipeline, err = f.program.load(args[0])
		if err != nil {
			return nil, nil, err
		}
		f.s3 = config.S3Of(pipeline, nil)
		args = args[1:]
	}
	if len(args) > maxRest {
		return nil, nil, fmt.Errorf("%s does not expect %q", command.CommandPath(), args[maxRest])
	}
	archive, err = stateadmin.OpenArchive(pipeline, options)
	return archive, args, failed(err)
}

func looksLikePipeline(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// archiveError blames the command line for a step or key that it has misnamed.
func archiveError(err error) error {
	if _, misnamed := errors.AsType[stateadmin.NameError](err); misnamed {
		return err
	}
	return failed(err)
}

// writeTo has write make a whole file or none, or write to standard output.
func (f *archiveFlags) writeTo(command *cobra.Command, path string, replace bool, write func(io.Writer) error) error {
	if path == "-" {
		return archiveError(write(command.OutOrStdout()))
	}
	if s3url.Is(path) {
		return f.writeObject(command.Context(), path, replace, write)
	}
	if err := config.CheckPath(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]):
		return fmt.Errorf("%s is a folder or a device; name a file", path)
	case err == nil && !replace:
		return errExists(path)
	}
	err = file.WritePrivate(path, replace, write)
	if errors.Is(err, fs.ErrExist) {
		return errExists(path)
	}
	return archiveError(err)
}

func errExists(path string) error {
	return fmt.Errorf("%s exists; name a new file, or give --force to replace it", path)
}

// destination returns the one path that was given, as an argument or by a flag.
func destination(args []string, flag string) (string, error) {
	paths := slices.DeleteFunc(append(slices.Clone(args), flag), func(path string) bool { return path == "" })
	if len(paths) > 1 {
		return "", fmt.Errorf("both %s and %s are named to be written; name one", paths[0], paths[1])
	}
	return strings.Join(paths, ""), nil
}
