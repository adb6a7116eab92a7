package launch

import (
	"errors"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/load"
)

// This file follows the events' shape from the sources to the outputs, and judges
// every name that is read on the way. One that fixed columns lack, or that a sample
// lacks while a near one is there, is a problem. Other absent ones are looked out for.

// evidence is what has been seen of the sources.
type evidence struct {
	inputs map[string]*intake.Sample // an input that is absent may have any field
	tables load.Set                  // and so may a table that is nil
	rows   int64                     // how many of each table's rows to look at
	// resumed says that a live pipeline has run before, so that a rule in a log
	// may be one that it refused and went on without.
	resumed bool
	// proven says that it then read the same names. Its sample is a chance backlog,
	// so only fixed columns are a reason to stop it now.
	proven bool
}

// survey is one pass down the chain.
type survey struct {
	*Engine
	evidence
	shapes *scope.Scope

	problems config.Problems
	// suspects are the problems' names, which a larger sample might yet show.
	suspects []string
	absent   []absence
}

// absence is a name that is lacking, and may only be rare.
type absence struct {
	scope.Lack              // with the whole path of its setting
	watch      *shape.Watch // what would see it, or nil
}

// survey's error is a failure to read a table.
func (e *Engine) survey(seen evidence) (*survey, error) {
	s := &survey{Engine: e, evidence: seen}
	s.shapes = &scope.Scope{Events: new(shape.Shape), Inputs: map[string]*shape.Shape{}, Tables: map[string]*shape.Shape{}}
	for range e.pipeline.Outputs {
		s.shapes.Outputs = append(s.shapes.Outputs, new(shape.Shape))
	}
	for _, part := range []func() error{s.readTables, s.readInputs, s.readSteps, s.readOutputs} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) readTables() (err error) {
	for i, table := range s.tables {
		name := s.pipeline.Tables[i].Name
		s.shapes.Tables[name] = new(shape.Shape)
		if table == nil {
			continue
		}
		s.shapes.Tables[name], err = table.Shape(s.rows)
		if err != nil {
			return err
		}
		if records := table.Intake(); records != nil {
			err = s.judge(s.readSource(records), "tables."+name, "table "+name, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readSource follows the records of a source, whose own Watch looks out for their names.
func (s *survey) readSource(records *intake.Intake) *scope.Scope {
	shapes := s.shapes.Fork(records.Watch.Sample())
	records.Reshape(shapes)
	return shapes
}

func (s *survey) readInputs() error {
	closed, known := true, true
	for _, in := range s.Engine.inputs {
		name := in.Intake.Name
		events := new(shape.Shape)
		if sample := s.evidence.inputs[name]; sample != nil {
			events = sample.Events
		}
		records := s.readSource(in.Intake)
		if err := s.judge(records, "inputs."+name, "input "+name, nil); err != nil {
			return err
		}
		s.shapes.Inherit(records)
		s.shapes.Inputs[name] = events
		s.shapes.Events.Merge(events)
		closed, known = closed && events.Closed, known && (events.Closed || events.Sampled)
	}
	s.shapes.Events.Closed = closed
	if !known {
		s.shapes.Events.Blur()
	}
	return nil
}

func (s *survey) readSteps() error {
	for i, link := range s.chain.Links {
		s.shapes.Certain, s.shapes.Watch = link.When == nil, link.Watch
		s.shapes.Evaluate("when", link.When)
		if err := s.judge(s.shapes, stepPath(i), "", link.Watch); err != nil {
			return err
		}
		at := s.kindPath(i)
		if err := link.Step.Reshape(s.shapes); err != nil {
			path := at
			if setting, ok := errors.AsType[*config.SettingError](err); ok {
				path += "." + setting.Setting
			}
			s.problems = append(s.problems, config.Problemf(s.pipeline, path, "%v", err))
			s.shapes.Events.Blur() // what this step would have added is not known
		}
		if err := s.judge(s.shapes, at, "", link.Watch); err != nil {
			return err
		}
	}
	s.shapes.Outputs[s.chain.DefaultOutput].Merge(s.shapes.Events)
	return nil
}

func (e *Engine) kindPath(index int) string {
	return stepPath(index) + "." + config.Kind(e.pipeline.Steps[index])
}

func (s *survey) readOutputs() error {
	for i, o := range s.pipeline.Outputs {
		if i == s.chain.ErrorOutput {
			continue // its events are reports, which no step shapes
		}
		shapes := s.shapes.Fork(s.shapes.Outputs[i])
		shapes.Read("key", o.Key...)
		if records := s.chain.Records[i]; records != nil {
			shapes.Evaluate("delete_when", records.DeleteWhen)
		}
		shapes.Read("columns", o.Columns...)
		if err := s.judge(shapes, "outputs."+o.Name, "", s.names.outputs[i]); err != nil {
			return err
		}
	}
	return nil
}

// judge takes the lacks out of shapes. They are of the settings at a path, and of
// what messages call owner, which is "" for the events in the chain.
func (s *survey) judge(shapes *scope.Scope, at, owner string, watch *shape.Watch) error {
	for _, lack := range shapes.Lacks {
		lack.Setting = settingPath(at, lack.Setting)
		excused := s.proven && !lack.Fixed || s.resumed && lack.Skippable
		wrong := lack.Wrong() && !excused
		if lack.Table != "" && !lack.Fixed {
			use := s.chain.Env.Table(lack.Table)
			has, err := hasColumn(s.tables[use.Number], lack.Path)
			if err != nil {
				return err
			}
			isLog := use.Spec.Follow || use.Spec.Topic != "" // whose next row may have any column
			wrong = !has && (wrong || lack.Required && !isLog)
		}
		if !wrong {
			s.absent = append(s.absent, absence{Lack: lack, watch: watch})
			continue
		}
		message := lack.Explain(ownerOf(lack, owner)) + s.formatAdvice(lack.Lack, lack.Table)
		s.problems = append(s.problems, config.Problemf(s.pipeline, lack.Setting, "%s", message))
		s.suspects = append(s.suspects, lack.Path[lack.Depth])
	}
	shapes.Lacks = nil
	return nil
}

// hasColumn gives a table that is not at hand the benefit of the doubt.
func hasColumn(table *load.Feed, column shape.Path) (bool, error) {
	if table == nil || slices.Contains(column, expr.EachElement) {
		return true, nil
	}
	return table.HasColumn(column.String())
}

func ownerOf(lack scope.Lack, owner string) string {
	switch {
	case owner != "":
		return owner
	case lack.Fixed:
		return "the events"
	}
	return "the first events"
}

func settingPath(at, setting string) string { return strings.TrimSuffix(at+"."+setting, ".") }

func (e *Engine) formatAdvice(lack *shape.Lack, table string) string {
	if table != "" {
		return lack.FormatAdvice(&e.chain.Env.Table(table).Spec.Source)
	}
	return lack.FormatAdvice(&e.pipeline.Inputs[0].Source)
}

// judgeHistory implements history.Judge.
func (e *Engine) judgeHistory(id string, rows *shape.Shape, owner string) error {
	var problems config.Problems
	for i := range config.Histories(e.pipeline) {
		link := &e.chain.Links[i]
		if link.ID != id {
			continue
		}
		records := &scope.Scope{Events: link.History.Watch.Sample()}
		link.History.Reshape(records)
		events := records.Fork(rows.Clone())
		_ = link.Step.Reshape(events) // nothing is written to a history's rows, so nothing is overwritten
		for j := range events.Lacks {
			lack := &events.Lacks[j]
			lack.Setting = ""
			lack.Advice = "give the history set: {" + lack.Path.String() + ": COLUMN}, or set: {" + lack.Path.String() + ": null} if it has none"
		}
		for _, lack := range slices.Concat(records.Lacks, events.Lacks) {
			path := settingPath(e.kindPath(i)+".history", lack.Setting)
			switch {
			case lack.Table != "":
			case lack.Wrong():
				problems = append(problems, config.Problemf(e.pipeline, path, "%s", lack.Explain(owner)))
			case lack.Sampled:
				e.noteUnseen(unseen{Wanted: shape.Wanted{Path: lack.Path, Setting: path}, of: owner, lack: lack.Lack})
			}
		}
	}
	if problems != nil {
		return slices.Compact(problems)
	}
	return nil
}
