package launch

import (
	"bufio"
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/task"
)

func (j *Job) newEncoder(runner *local.Runner, index int, o config.Output, columns []string) task.Encoder {
	if own := runner.Outputs[index].Encoder; own != nil {
		return own
	}
	if !config.HasColumns(&o) && o.File != "" && o.Columns != nil && !slices.Contains(o.Columns, config.Deleted) {
		return undeletableEncoder{output: o.Name}
	}
	if !config.HasColumns(&o) {
		return jsonLinesEncoder{} // the file makes an array of them
	}
	rows := csv.NewEncoder(columns, delimiterOf(o))
	rows.KeepFormulas = o.Formulas == "keep"
	if columns != nil {
		runner.SetHeader(index, columns, rows.AppendHeader(nil))
	}
	return csvEncoder{rows: rows, output: o.Name, chosen: o.Columns != nil, deletes: slices.Contains(columns, config.Deleted), warner: j.plan.Chain.Env.Warner}
}

func delimiterOf(o config.Output) byte {
	if o.Format == "tsv" {
		return '\t'
	}
	return ','
}

// settledColumns returns the columns that an output has from an earlier run, or nil.
func settledColumns(runner *local.Runner, index int, o config.Output) ([]string, error) {
	if !config.HasColumns(&o) || !runner.Appends(index) || !runner.Outputs[index].File.HoldsData() {
		return runner.Columns(index), nil
	}
	content, err := os.Open(o.File)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	text := bufio.NewReader(content)
	unpacked, err := compressed.NewReader(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.File, err)
	}
	if unpacked != nil {
		defer unpacked.Close()
		text = bufio.NewReader(unpacked)
	}
	rows := stdcsv.NewReader(text)
	rows.Comma = rune(delimiterOf(o))
	rows.LazyQuotes = true
	header, err := rows.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", o.File, err)
	}
	for i, cell := range header {
		header[i] = csv.Unguard(strings.TrimPrefix(cell, "\uFEFF"))
	}
	return header, nil
}

type jsonLinesEncoder struct{}

func (jsonLinesEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	return append(e.AppendJSON(dst), '\n'), nil
}

// undeletableEncoder is for a destination whose chosen columns would show a deletion as one more result.
type undeletableEncoder struct{ output string }

func (u undeletableEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	if isDeletion(e) {
		return nil, undeletable(u.output)
	}
	return jsonLinesEncoder{}.Append(dst, e)
}

func isDeletion(e *event.Event) bool {
	return e.Change == event.Provisional && event.Member(e.JSON(), config.Deleted) != nil
}

func undeletable(output string) error {
	return fmt.Errorf("a result is to be deleted, and output %s has no column %s to say so; add that to its columns, with a new file if it has a header already", output, config.Deleted)
}

// csvEncoder loses no field silently. Where the user has chosen the columns,
// leaving one out is worth a warning; where we have, it is an error.
type csvEncoder struct {
	rows    *csv.Encoder
	output  string
	chosen  bool
	deletes bool // it has a column for that
	warner  *report.Warner
}

func (c csvEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	if !c.deletes && isDeletion(e) {
		return nil, undeletable(c.output)
	}
	dst, leftOut := c.rows.Append(dst, e.JSON())
	switch {
	case leftOut == "":
	case leftOut == config.Revision: // the last row for a result stands, numbered or not
	case c.chosen:
		c.warner.Warnf("left out "+c.output, "output %s leaves out fields that its columns do not list, such as %q", c.output, leftOut)
	default:
		return nil, fmt.Errorf("output %s has no column for the field %q, which the first events and the tables did not have; list the output's columns, or write JSON Lines", c.output, leftOut)
	}
	return dst, nil
}
