package cli

import (
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"example.com/garnish/internal/base/report"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// summaryFor lays a summary out for w, with its keys only if that is a terminal.
func summaryFor(w io.Writer, summary *report.Summary) string {
	if isTerminal(w) {
		return report.Text(summary)
	}
	text := report.Text(report.Masked(summary))
	if slices.ContainsFunc(summary.Joins, func(j report.Join) bool { return len(j.MissingKeys) > 0 }) {
		text += "  Keys are shown on a terminal, and in the --report of a run.\n"
	}
	return text
}

// maskForStderr hides the keys in a message, unless a terminal will show it.
func maskForStderr(message string) string {
	if isTerminal(os.Stderr) {
		return message
	}
	return report.Mask(message)
}
