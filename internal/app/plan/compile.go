package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

func (p *Plan) compile() error {
	env := operator.NewEnv(p.Pipeline, report.NewWarner(p.Log))
	env.Layout = cmp.Or(p.options.Layout, env.Layout)
	env.Resumable = p.options.Resumable
	p.Chain = &task.Chain{Env: env, ErrorOutput: env.Output(p.Pipeline.OnError), Redact: p.redact, Branches: config.HasBranches(p.Pipeline)}
	problems := slices.Concat(p.compileInputs(), p.compileSteps(), p.compileSkips())
	if problems != nil {
		return problems
	}
	if err := config.SettleDefaultOutput(p.Pipeline, env.NamedOutputs); err != nil { // which may add an output
		return err
	}
	if problems := p.compileRecords(); problems != nil {
		return problems
	}
	p.noteWithheld()
	p.placeSleepers()
	if err := p.coverCorrections(); err != nil {
		return err
	}
	p.Chain.DefaultOutput = slices.IndexFunc(p.Pipeline.Outputs, func(o config.Output) bool { return o.Default })
	return nil
}

func (p *Plan) compileInputs() (problems config.Problems) {
	for i := range p.Pipeline.Inputs {
		input := &p.Pipeline.Inputs[i]
		reader, err := intake.New(input.Name, &input.Source, p.Chain.Env.Layout)
		if err != nil {
			problems = append(problems, config.Problemf(p.Pipeline, "inputs."+input.Name, "%v", err))
		}
		reader.Corrected = input.Correct != nil
		p.Inputs = append(p.Inputs, task.Partition{
			Intake:   reader,
			Lateness: config.Lateness(p.Pipeline, input),
			Idle:     input.Idle,
			Untimed:  !config.Timed(p.Pipeline, input),
		})
	}
	return problems
}

func (p *Plan) compileSteps() (problems config.Problems) {
	for i := range p.Pipeline.Steps {
		link, err := p.newLink(i)
		placed, isPlaced := errors.AsType[config.Problems](err)
		switch {
		case isPlaced:
			problems = append(problems, placed...)
		case err != nil:
			problems = append(problems, config.Problemf(p.Pipeline, config.StepPath(p.Pipeline, i), "%v", err))
		}
		p.Chain.Links = append(p.Chain.Links, link)
	}
	return problems
}

// compileRecords binds the fields that outputs with keys read, while the layout still takes names.
func (p *Plan) compileRecords() (problems config.Problems) {
	p.Chain.Records = make([]*record.Output, len(p.Pipeline.Outputs))
	for i, o := range p.Pipeline.Outputs {
		traits := connectors.TraitsOfOutput(&o)
		if !traits.Topic && !traits.Deletes {
			continue
		}
		var err error
		p.Chain.Records[i], err = record.NewOutput(&o, p.Chain.Env.Layout)
		if err != nil {
			problems = append(problems, config.Problemf(p.Pipeline, "outputs."+o.Name+".delete_when", "%v", err))
		}
	}
	return problems
}

func (p *Plan) newLink(index int) (link task.Link, err error) {
	env := p.Chain.Env
	settings := &p.Pipeline.Steps[index]
	link = task.Link{Name: stepName(p.Pipeline, index), ID: config.StepID(*settings), Retimes: config.Retimes(*settings)}
	link.Branch = config.BranchOf(settings)
	env.Branch = link.Branch
	link.Watch = shape.NewWatch(env.Layout)
	if settings.When != "" {
		link.When, err = env.Compile(settings.When)
		if err != nil {
			return link, err
		}
	}
	if history, input := config.HistoryOf(p.Pipeline, settings); history != nil {
		link.History, err = intake.New(input, history, env.Layout)
		if err != nil {
			return link, err
		}
	}
	kind := kindOf(settings)
	if kind.diverts != nil && kind.diverts(settings) && !choosesByRevision(settings) {
		env.AskForDeletions()
	}
	link.Corrected = config.IsCorrected(p.Pipeline, index)
	build := kind.build
	if build == nil {
		return link, fmt.Errorf("there is no step called %q", config.Kind(*settings))
	}
	link.Step, err = build(site{Step: settings, name: link.Name, path: config.StepPath(p.Pipeline, index), env: env, goSteps: p.options.Steps})
	return link, err
}

// stepName is what messages call a step: its name, or what it does, with its
// number if that alone would not tell it from another.
func stepName(p *config.Pipeline, index int) string {
	name := plainName(p.Steps[index])
	for other, s := range p.Steps {
		if other != index && plainName(s) == name {
			first := slices.IndexFunc(p.Steps, func(s config.Step) bool {
				return !config.IsKeeper(&s) && config.BranchOf(&s) == config.BranchOf(&p.Steps[index])
			})
			return fmt.Sprintf("%s (step %d)", name, index-first+1)
		}
	}
	return name
}

func plainName(s config.Step) string {
	switch {
	case s.Name != "":
		return s.Name
	case config.IsExit(&s) && config.BranchOf(&s) == "":
		return "end of the chain"
	case config.IsExit(&s):
		return "end of " + s.Route
	}
	name := config.Kind(s)
	if s.Join != nil {
		name += " " + s.Join.Table
	}
	if branch := config.BranchOf(&s); branch != "" {
		name += " in " + branch
	}
	return name
}
