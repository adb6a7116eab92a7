package cli

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
)

// loadForQuestion loads a pipeline that is to be asked about and not run.
func loadForQuestion(path, memoryLimit string, program Program) (pipeline *config.Pipeline, options launch.Options, err error) {
	options = launch.Options{Options: plan.Options{Steps: program.Steps, Log: slog.New(newConsole(true))}}
	pipeline, err = program.load(path)
	if err == nil {
		options.MemoryLimit, err = limitMemory(memoryLimit)
	}
	return pipeline, options, err
}

// answer writes what the engine has answered, for a person or for a program.
func answer(command *cobra.Command, value interface{ Text() string }, err error, asJSON bool) error {
	if _, wrong := errors.AsType[*explain.QuestionError](err); wrong {
		return err
	}
	switch {
	case err != nil:
	case asJSON:
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(value)
	default:
		_, err = io.WriteString(command.OutOrStdout(), value.Text())
	}
	return failed(err)
}
