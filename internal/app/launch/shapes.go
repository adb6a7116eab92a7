package launch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
)

// eventsSampled is how many events of each input decide a CSV output's columns.
const eventsSampled = 10_000

// fitShapes follows the events' shape down the chain. That finds misspelt
// names, and gives the encoders their columns.
func (e *Engine) fitShapes(ctx context.Context, runner *local.Runner, tables load.Set, storage *storage) error {
	columns := make([][]string, len(e.pipeline.Outputs))
	open := false
	for i, o := range e.pipeline.Outputs {
		settled, err := settledColumns(runner, i, o)
		if err != nil {
			return err
		}
		columns[i] = o.Columns
		if o.Columns == nil {
			columns[i] = settled
		}
		if settled != nil && !slices.Equal(settled, columns[i]) {
			return config.Problems{config.Problemf(e.pipeline, "outputs."+o.Name+".columns",
				"output %s was started with other columns; give it another file, or start it afresh with --reset %s", o.Name, o.Name)}
		}
		open = open || config.HasColumns(&o) && columns[i] == nil
	}
	events := namesSampled
	rows := int64(namesSampled)
	if open {
		events, rows = eventsSampled, math.MaxInt64
	}
	patient := open || !storage.durable
	if patient && e.live {
		e.awaitsHistory.Store(false) // whoever writes the first event may be waiting for readiness
	}
	samples, err := runner.Sample(ctx, tables, events, patient)
	if err != nil {
		return err
	}
	seen := false
	for _, sample := range samples {
		seen = seen || len(sample.Events.Names()) > 0
	}
	found := evidence{inputs: samples, tables: tables, rows: rows, resumed: e.live && runner.Resumed()}
	found.proven = found.resumed && e.readsAsBefore(storage.store)
	survey, err := e.checkNames(ctx, found)
	if err != nil {
		return err
	}
	if e.live && storage.durable {
		storage.store.SetMeta(readsName, e.digestOfReads())
	}
	e.chain.Encoders = nil
	for i, o := range e.pipeline.Outputs {
		if columns[i] == nil && seen {
			columns[i] = reasonsLast(survey.shapes.Outputs[i].Columns())
		}
		e.chain.Encoders = append(e.chain.Encoders, e.names.watched(i, e.newEncoder(runner, i, o, columns[i])))
	}
	return nil
}

// readsName is where a live run keeps the digest of the names that it was found to read rightly.
const readsName = "reads"

// readsAsBefore gives a state that has no digest the benefit of the doubt.
func (e *Engine) readsAsBefore(store *state.Store) bool {
	before := store.Meta(readsName)
	return len(before) == 0 || bytes.Equal(before, e.digestOfReads())
}

func (e *Engine) digestOfReads() []byte {
	var all reads
	all.steps(e.pipeline.Steps)
	for i := range e.pipeline.Inputs {
		all.texts = append(all.texts, readsOf(&e.pipeline.Inputs[i].Source).texts...)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", slices.DeleteFunc(all.texts, func(text string) bool { return text == "" })))
	return digest[:]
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
