package launch

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/plan/names"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
)

// eventsSampled is how many events of each input decide a CSV output's columns.
const eventsSampled = 10_000

// fitShapes follows the events' shape down the chain. That finds misspelt
// names, and gives the encoders their columns.
func (j *Job) fitShapes(ctx context.Context, runner *local.Runner, tables load.Set, s *storage.Storage) error {
	columns, undecided, err := j.knownColumns(runner)
	if err != nil {
		return err
	}
	events := namesSampled
	seen := names.Evidence{Tables: tables, Rows: namesSampled}
	if undecided {
		events = eventsSampled
		seen.Rows = math.MaxInt64
	}
	patient := undecided || !s.Durable
	if patient && j.plan.Live {
		j.recorder.AwaitHistory(false) // whoever writes the first event may be waiting for readiness
	}
	seen.Inputs, err = runner.Sample(ctx, tables, events, patient)
	if err != nil {
		return err
	}
	sawFields := false
	for _, sample := range seen.Inputs {
		sawFields = sawFields || len(sample.Events.Names()) > 0
	}
	seen.Resumed = j.plan.Live && runner.Resumed()
	seen.Proven = seen.Resumed && j.readsAsBefore(s.Store)
	survey, err := j.newSampler().checkNames(ctx, seen)
	if err != nil {
		return err
	}
	if j.plan.Live && s.Durable {
		s.Store.SetMeta(readsName, j.plan.DigestOfReads())
	}
	j.plan.Chain.Encoders = nil
	for i, o := range j.plan.Pipeline.Outputs {
		if columns[i] == nil && sawFields {
			columns[i] = reasonsLast(survey.Columns(i))
		}
		announceFields(runner.Outputs[i].Destination, survey.Fields(i))
		encoder := j.newEncoder(runner, i, o, columns[i])
		j.plan.Chain.Encoders = append(j.plan.Chain.Encoders, j.plan.Names.Watched(i, encoder))
	}
	return nil
}

// announceFields tells a destination that makes columns which fields its events may have.
func announceFields(destination connector.Destination, fields []string) {
	if table, ok := destination.(interface{ Expect(fields []string) }); ok {
		table.Expect(fields)
	}
}

// knownColumns returns the columns that each output has from its settings or an
// earlier run, and whether any needs columns and has none yet.
func (j *Job) knownColumns(runner *local.Runner) (columns [][]string, undecided bool, err error) {
	columns = make([][]string, len(j.plan.Pipeline.Outputs))
	for i, o := range j.plan.Pipeline.Outputs {
		settled, err := settledColumns(runner, i, o)
		if err != nil {
			return nil, false, err
		}
		columns[i] = o.Columns
		if o.Columns == nil {
			columns[i] = settled
		}
		if settled != nil && !slices.Equal(settled, columns[i]) {
			return nil, false, j.plan.Problemf("outputs."+o.Name+".columns",
				"output %s was started with other columns; give it another file, or start it afresh with --reset %s", o.Name, o.Name)
		}
		undecided = undecided || config.HasColumns(&o) && columns[i] == nil
	}
	return columns, undecided, nil
}

// readsName is where a live run keeps the digest of the names that it was found to read rightly.
const readsName = "reads"

// readsAsBefore gives a state that has no digest the benefit of the doubt.
func (j *Job) readsAsBefore(store *state.Store) bool {
	before := store.Meta(readsName)
	return len(before) == 0 || bytes.Equal(before, j.plan.DigestOfReads())
}

// reasonsLast keeps the _miss columns from splitting those of the data.
func reasonsLast(columns []string) []string {
	var data, reasons []string
	for _, column := range columns {
		if strings.HasPrefix(column, "_miss.") {
			reasons = append(reasons, column)
		} else {
			data = append(data, column)
		}
	}
	return append(data, reasons...)
}
