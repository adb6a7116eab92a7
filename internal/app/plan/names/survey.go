package names

import (
	"errors"
	"slices"
	"strings"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task/operator"
)

// Evidence is what has been seen of the sources.
type Evidence struct {
	Inputs map[string]*intake.Sample // an input that is absent may have any field
	Tables load.Set                  // and so may a table that is nil
	Rows   int64                     // how many of each table's rows to look at
	// Resumed says that a live pipeline has run before, so that a rule in a log
	// may be one that it refused and went on without.
	Resumed bool
	// Proven says that it then read the same names. Its sample is a chance backlog,
	// so only fixed columns are a reason to stop it now.
	Proven bool
}

// Survey is one pass down the chain.
type Survey struct {
	checker *Checker
	seen    Evidence
	shapes  *scope.Scope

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
func (c *Checker) survey(seen Evidence) (*Survey, error) {
	s := &Survey{checker: c, seen: seen}
	s.shapes = &scope.Scope{Events: new(shape.Shape), Inputs: map[string]*shape.Shape{}, Tables: map[string]*shape.Shape{}}
	for range c.pipeline.Outputs {
		s.shapes.Outputs = append(s.shapes.Outputs, new(shape.Shape))
	}
	for _, part := range []func() error{s.readTables, s.readInputs, s.readSteps, s.readOutputs} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Survey) readTables() (err error) {
	for i, table := range s.seen.Tables {
		name := s.checker.pipeline.Tables[i].Name
		s.shapes.Tables[name] = new(shape.Shape)
		if table == nil {
			continue
		}
		s.shapes.Tables[name], err = table.Shape(s.seen.Rows)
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
func (s *Survey) readSource(records *intake.Intake) *scope.Scope {
	shapes := s.shapes.Fork(records.Watch.Sample())
	records.Reshape(shapes)
	return shapes
}

func (s *Survey) readInputs() error {
	closed := true
	known := true
	for _, in := range s.checker.inputs {
		name := in.Intake.Name
		events := new(shape.Shape)
		if sample := s.seen.Inputs[name]; sample != nil {
			events = sample.Events
		}
		records := s.readSource(in.Intake)
		if err := s.judge(records, "inputs."+name, "input "+name, nil); err != nil {
			return err
		}
		s.shapes.Inherit(records)
		s.shapes.Inputs[name] = events
		s.shapes.Events.Merge(events)
		closed = closed && events.Closed
		known = known && (events.Closed || events.Sampled)
	}
	s.shapes.Events.Closed = closed
	if !known {
		s.shapes.Events.Blur()
	}
	return nil
}

func (s *Survey) readSteps() error {
	chain := s.checker.chain
	for i, link := range chain.Links {
		if i > 0 && link.Branch != chain.Links[i-1].Branch {
			output := chain.Env.Output(link.Branch)
			s.shapes.Events = s.shapes.Outputs[output]
			s.shapes.Outputs[output] = new(shape.Shape)
		}
		s.shapes.Certain = link.When == nil
		s.shapes.Watch = link.Watch
		s.shapes.Evaluate("when", link.When)
		if err := s.judge(s.shapes, config.StepPath(s.checker.pipeline, i), "", link.Watch); err != nil {
			return err
		}
		at := s.checker.kindPath(i)
		if err := link.Step.Reshape(s.shapes); err != nil {
			path := at
			if setting, ok := errors.AsType[*config.SettingError](err); ok {
				path += "." + setting.Setting
			}
			s.problems = append(s.problems, config.Problemf(s.checker.pipeline, path, "%v", err))
			s.shapes.Events.Blur() // what this step would have added is not known
		}
		if err := s.judge(s.shapes, at, "", link.Watch); err != nil {
			return err
		}
	}
	if !chain.Branches {
		s.shapes.Outputs[chain.DefaultOutput].Merge(s.shapes.Events)
	}
	s.addRevisions()
	return nil
}

// addRevisions gives the outputs the fields that corrections add after the last step.
func (s *Survey) addRevisions() {
	for i, output := range s.shapes.Outputs {
		if config.Corrects(s.checker.pipeline) && i != s.checker.chain.ErrorOutput {
			output.Put(config.Revision, shape.Cell(), true)
			output.Put(config.Deleted, shape.Cell(), true)
		}
	}
}

func (c *Checker) kindPath(index int) string {
	return config.StepPath(c.pipeline, index) + "." + config.Kind(c.pipeline.Steps[index])
}

func (s *Survey) readOutputs() error {
	for i, o := range s.checker.pipeline.Outputs {
		if i == s.checker.chain.ErrorOutput {
			continue // its events are reports, which no step shapes
		}
		shapes := s.shapes.Fork(s.shapes.Outputs[i])
		shapes.Read("key", o.Key...)
		if records := s.checker.chain.Records[i]; records != nil {
			shapes.Evaluate("delete_when", records.DeleteWhen)
		}
		if o.Redis != nil {
			shapes.Read("redis.key", config.ParseTemplate(o.Redis.Key).Names...)
		}
		shapes.Read("columns", o.Columns...)
		shapes.Read("file", config.PartitionFields(&o)...)
		if err := s.judge(shapes, "outputs."+o.Name, "", s.checker.outputs[i]); err != nil {
			return err
		}
	}
	return nil
}

// Columns returns the fields that the events of an output were found to have.
func (s *Survey) Columns(output int) []string { return s.shapes.Outputs[output].Columns() }

// Fields is like Columns, but has the objects in place of what is nested in them.
func (s *Survey) Fields(output int) []string {
	fields := slices.Clone(s.shapes.Outputs[output].Names())
	if output == s.checker.chain.ErrorOutput {
		fields = append(fields, "raw", "raw_base64") // a report has one or the other
	}
	return fields
}

// judge takes the lacks out of shapes. They are of the settings at a path, and of
// what messages call owner, which is "" for the events in the chain.
func (s *Survey) judge(shapes *scope.Scope, at, owner string, watch *shape.Watch) error {
	for _, lack := range shapes.Lacks {
		lack.Setting = settingPath(at, lack.Setting)
		excused := s.seen.Proven && !lack.Fixed || s.seen.Resumed && lack.Skippable
		wrong := lack.Wrong() && !excused
		if lack.Table != "" && !lack.Fixed {
			use := s.checker.chain.Env.Table(lack.Table)
			has, err := hasColumn(s.seen.Tables[use.Number], lack.Path)
			if err != nil {
				return err
			}
			isLog := connectors.TraitsOf(&use.Spec.Source).Log // whose next row may have any column
			wrong = !has && (wrong || lack.Required && !isLog)
		}
		if !wrong {
			s.absent = append(s.absent, absence{Lack: lack, watch: watch})
			continue
		}
		message := lack.Explain(ownerOf(lack, owner)) + s.checker.formatAdvice(lack.Lack, lack.Table)
		s.problems = append(s.problems, config.Problemf(s.checker.pipeline, lack.Setting, "%s", message))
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

func (c *Checker) formatAdvice(lack *shape.Lack, table string) string {
	if table != "" {
		return lack.FormatAdvice(&c.chain.Env.Table(table).Spec.Source)
	}
	return lack.FormatAdvice(&c.pipeline.Inputs[0].Source)
}

// JudgeHistory implements history.Judge.
func (c *Checker) JudgeHistory(id string, rows *shape.Shape, owner string) error {
	var problems config.Problems
	for i := range config.Histories(c.pipeline) {
		link := &c.chain.Links[i]
		if link.ID != id {
			continue
		}
		records := &scope.Scope{Events: link.History.Watch.Sample()}
		link.History.Reshape(records)
		events := records.Fork(rows.Clone())
		if reader, ok := link.Step.(operator.HistoryReader); ok {
			reader.ReadHistory(events)
		} else {
			_ = link.Step.Reshape(events) // nothing is written to a history's rows, so nothing is overwritten
		}
		for j := range events.Lacks {
			lack := &events.Lacks[j]
			lack.Setting = ""
			lack.Advice = "give the history set: {" + lack.Path.String() + ": COLUMN}, or set: {" + lack.Path.String() + ": null} if it has none"
		}
		for _, lack := range slices.Concat(records.Lacks, events.Lacks) {
			path := settingPath(c.kindPath(i)+".history", lack.Setting)
			switch {
			case lack.Table != "":
			case lack.Wrong():
				problems = append(problems, config.Problemf(c.pipeline, path, "%s", lack.Explain(owner)))
			case lack.Sampled:
				c.noteUnseen(unseen{Wanted: shape.Wanted{Path: lack.Path, Setting: path}, of: owner, lack: lack.Lack})
			}
		}
	}
	if problems != nil {
		return slices.Compact(problems)
	}
	return nil
}
