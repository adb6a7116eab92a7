package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/base/report"
)

const logFormatFlag = "log-format"

// logFormat is the form of all that goes to standard error. It is a flag's value.
type logFormat string

const (
	textLogs logFormat = "text"
	jsonLogs logFormat = "json"
)

func (f *logFormat) register(command *cobra.Command) {
	*f = textLogs
	command.Flags().Var(f, logFormatFlag, "write to standard error in this `FORMAT`: text or json")
	must(command.RegisterFlagCompletionFunc(logFormatFlag,
		cobra.FixedCompletions([]cobra.Completion{string(textLogs), string(jsonLogs)}, cobra.ShellCompDirectiveNoFileComp)))
}

// logFormatOf returns text for a command that has no such flag.
func logFormatOf(command *cobra.Command) logFormat {
	if flag := command.Flags().Lookup(logFormatFlag); flag != nil {
		return logFormat(flag.Value.String())
	}
	return textLogs
}

func (f *logFormat) String() string { return string(*f) }
func (*logFormat) Type() string     { return "format" }

func (f *logFormat) Set(text string) error {
	format := logFormat(text)
	if format == textLogs || format == jsonLogs {
		*f = format
		return nil
	}
	return errors.New("give text or json")
}

// logger writes text through console, and JSON at the same level.
func (f logFormat) logger(console *console) *slog.Logger {
	if f == jsonLogs {
		return slog.New(report.Redacting(jsonLogger(console.minLevel).Handler(), report.Mask))
	}
	return slog.New(console)
}

func jsonLogger(minLevel slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: minLevel}))
}

func (f logFormat) printSummary(summary *report.Summary) {
	if f == jsonLogs {
		jsonLogger(slog.LevelInfo).Info("the run has ended", "summary", report.Masked(summary))
	} else {
		fmt.Fprint(os.Stderr, summaryFor(os.Stderr, summary))
	}
}

func (f logFormat) printError(message string) {
	if f == jsonLogs {
		jsonLogger(slog.LevelError).Error(report.Mask(message))
	} else {
		fmt.Fprintln(os.Stderr, maskForStderr(message))
	}
}
