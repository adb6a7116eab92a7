package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/inspect/impact"
	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/merge"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

// errorsOutput takes the events that would stop a run, so that a comparison goes on.
const errorsOutput = "(errors)"

// Proposal is what Diff compares.
type Proposal struct {
	// Candidates has, by a table's name, the file that would take its place.
	Candidates map[string]string
	// Events is a file to read in place of an input. Then no other input is read.
	Events string
	Input  string // may be "" if there is only one
	// Limit is the maximum number of events that are read of each input.
	Limit    int
	Examples int
}

// Diff runs a sample of events through the pipeline as it is, and with candidates
// in place of some tables. It touches no output and no state, and nothing waits.
func Diff(ctx context.Context, p *config.Pipeline, options launch.Options, proposal Proposal) (_ *impact.Report, err error) {
	present := unhurried(p)
	proposed, err := withCandidates(present, proposal.Candidates)
	if err != nil {
		return nil, &explain.QuestionError{Err: err}
	}
	before, err := launch.NewTrial(present, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = before.Close(err) }()
	events, err := openSamples(ctx, before, proposal)
	if err != nil {
		return nil, err
	}
	tables, err := loadAndCheck(ctx, before)
	if err != nil {
		return nil, err
	}
	options.Layout = before.Plan().Chain.Env.Layout.Clone() // the rules that both share were compiled for it
	after, err := launch.NewTrial(proposed, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = after.Close(err) }()
	candidates, sizes, err := loadCandidates(ctx, after, tables, proposal.Candidates)
	if err != nil {
		return nil, err
	}
	histories, err := before.Histories()
	if err != nil {
		return nil, err
	}
	one := sandboxConfig(before.Plan(), sandbox.Layout{Start: time.Now()})
	other := sandboxConfig(after.Plan(), sandbox.Layout{Start: time.Now()})
	one.Tables = tables
	one.Histories = histories
	other.Tables = candidates
	other.Histories = histories
	study, err := impact.New(one, other, proposal.Examples)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, study.Close()) }()
	if err := feedStudy(ctx, before.Plan(), study, events, tables); err != nil {
		return nil, err
	}
	report, err := study.Finish()
	if err == nil {
		report.Tables = sizes
	}
	return report, err
}

// unhurried returns a pipeline in which no event waits for a row, is late, or
// stops the run, since a sample is read in no time and partition by partition.
func unhurried(p *config.Pipeline) *config.Pipeline {
	own := *p
	own.Inputs = slices.Clone(p.Inputs)
	own.Tables = slices.Clone(p.Tables)
	own.Steps = slices.Clone(p.Steps)
	for i := range own.Inputs {
		if config.Live(p) {
			own.Inputs[i].Lateness = config.NeverLate
		}
	}
	for i := range own.Tables {
		own.Tables[i].Delay = 0
	}
	for i, step := range own.Steps {
		if step.Join != nil {
			own.Steps[i].Join = new(*step.Join)
			own.Steps[i].Join.Wait = nil
		}
	}
	if own.OnError == "" {
		own.OnError = errorsOutput
		own.Outputs = append(slices.Clip(p.Outputs), config.Output{Name: errorsOutput, Format: "jsonl"})
	}
	return &own
}

func withCandidates(p *config.Pipeline, candidates map[string]string) (*config.Pipeline, error) {
	own := *p
	own.Tables = slices.Clone(p.Tables)
	for name, file := range candidates {
		number, err := sandbox.FindTable(p, name)
		if err != nil {
			return nil, err
		}
		t := &own.Tables[number]
		if t.File == "" && t.Changelog != "" { // a file of rows stands in for a log of changes
			t.Changelog = ""
			if strings.HasPrefix(t.Time, "_source.") {
				t.Time = ""
				t.Versioned = true
			}
		}
		t.Source = config.Redirect(t.Source, file)
		t.OnDemand = nil
		if p.Tables[number].Format == "mmdb" {
			t.Format = "mmdb"
		} else if len(t.Key) == 0 {
			if config.TakesRowsAsChanges(&t.Source) && !plan.HoldsRules(p, name) {
				return nil, fmt.Errorf("table %s goes by its primary key, and a file has none; set its key", name)
			}
			if !plan.HoldsRules(p, name) {
				return nil, fmt.Errorf("table %s goes by the keys of its messages, and a file has none; set its key", name)
			}
			t.Key = []string{"id"}
		}
	}
	return &own, nil
}

// loadCandidates returns the present tables with the candidates in their places.
func loadCandidates(ctx context.Context, trial *launch.Trial, present load.Set, candidates map[string]string) (load.Set, []impact.Table, error) {
	own, err := trial.LoadTables(ctx, func(t *config.Table) bool { return candidates[t.Name] != "" })
	if err != nil {
		return nil, nil, err
	}
	var sizes []impact.Table
	tables := slices.Clone(present)
	for i, t := range trial.Plan().Pipeline.Tables {
		if own[i] != nil {
			size := impact.Table{Name: t.Name, Candidate: candidates[t.Name]}
			_, size.RowsBefore = present[i].Browse()
			_, size.RowsAfter = own[i].Browse()
			tables[i] = own[i]
			sizes = append(sizes, size)
		}
	}
	_, err = trial.CheckNames(ctx, tables)
	return tables, sizes, err
}

// openSamples returns the first events of the inputs, merged by time.
func openSamples(ctx context.Context, trial *launch.Trial, proposal Proposal) (*merge.Merge, error) {
	p := trial.Plan()
	onlyOne := proposal.Events != "" || proposal.Input != ""
	replaced, err := sandbox.FindInput(p.Pipeline, proposal.Input)
	if err != nil && onlyOne {
		return nil, &explain.QuestionError{Err: err}
	}
	events := merge.New(p.Chain.Env.Layout, connectors.DefaultChunkBytes)
	opener := trial.NewOpener()
	for i, in := range p.Pipeline.Inputs {
		sample := &sandbox.Sample{}
		events.Add(merge.Partition{Intake: p.Inputs[i].Intake, Read: sample.Read})
		if i != replaced && onlyOne {
			continue
		}
		if proposal.Events != "" {
			in.Source = config.Redirect(in.Source, proposal.Events)
		}
		src, err := opener.Sample(&in)
		if err == nil {
			sample.Reader, err = src.Open(ctx, source.Position{})
		}
		if err != nil {
			return nil, fmt.Errorf("%w (reading input %s)", err, in.Name)
		}
		opener.Cleanup.Push(sample.Reader.Close)
		sample.Left = proposal.Limit
		sample.Piped = connectors.TraitsOf(&in.Source).Unrepeatable
	}
	return events, nil
}

func feedStudy(ctx context.Context, p *plan.Plan, study *impact.Study, events *merge.Merge, tables load.Set) error {
	for ctx.Err() == nil {
		job := &task.Job{Chunk: source.Chunk{Size: connectors.DefaultChunkBytes}, Tables: p.Chain.Env.NewTables()}
		tables.Pin(job.Tables)
		err := events.Fill(ctx, job)
		if err != nil || len(job.Runs) == 0 {
			return err
		}
		runs := job.Runs
		for i, record := range job.Chunk.Records {
			for len(runs) > 1 && runs[1].First <= i {
				runs = runs[1:]
			}
			if record.Tombstone {
				continue
			}
			if err := study.Add(runs[0].Partition, runs[0].Start.Origin, record); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
