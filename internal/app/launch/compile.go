package launch

import (
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/steps/dedupe"
	"example.com/garnish/internal/steps/edit"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/hold"
	"example.com/garnish/internal/steps/join"
	"example.com/garnish/internal/steps/pair"
	"example.com/garnish/internal/steps/parse"
	"example.com/garnish/internal/steps/process"
	"example.com/garnish/internal/steps/rules"
	"example.com/garnish/internal/steps/window"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// compile builds the chain. Its encoders come later, once the columns are known.
func (e *Engine) compile() error {
	p := e.pipeline
	env := operator.NewEnv(p, report.NewWarner(e.options.Log))
	if e.options.layout != nil {
		env.Layout = e.options.layout
	}
	e.chain = &task.Chain{Env: env, ErrorOutput: env.Output(p.OnError)}
	var problems config.Problems
	for i := range p.Inputs {
		input := &p.Inputs[i]
		reader, err := intake.New(input.Name, &input.Source, env.Layout)
		if err != nil {
			problems = append(problems, config.Problemf(p, "inputs."+input.Name, "%v", err))
		}
		e.inputs = append(e.inputs, task.Partition{
			Intake: reader, Lateness: config.Lateness(p, input), Idle: input.Idle, Untimed: !config.Timed(p, input),
		})
	}
	for i := range p.Steps {
		link, err := e.newLink(i, env)
		if placed, ok := errors.AsType[config.Problems](err); ok {
			problems = append(problems, placed...)
		} else if err != nil {
			problems = append(problems, config.Problemf(p, stepPath(i), "%v", err))
		}
		e.chain.Links = append(e.chain.Links, link)
	}
	problems = append(problems, e.compileSkips()...)
	if problems != nil {
		return problems
	}
	if err := config.SettleDefaultOutput(p, env.NamedOutputs); err != nil { // which may add an output
		return err
	}
	if problems := e.compileRecords(); problems != nil {
		return problems
	}
	e.noteWithheld()
	e.names = newNames(p, env.Layout)
	e.chain.DefaultOutput = slices.IndexFunc(p.Outputs, func(o config.Output) bool { return o.Default })
	return nil
}

func stepPath(index int) string { return fmt.Sprintf("steps[%d]", index) }

func (e *Engine) newLink(index int, env *operator.Env) (link task.Link, err error) {
	p := e.pipeline
	settings := &p.Steps[index]
	link = task.Link{Name: stepName(p, index), ID: config.StepID(*settings), Retimes: config.Retimes(*settings)}
	link.Watch = shape.NewWatch(env.Layout)
	if settings.When != "" {
		link.When, err = env.Compile(settings.When)
		if err != nil {
			return link, err
		}
	}
	if f := settings.Features; f != nil && f.History != nil {
		link.History, err = intake.New("history", f.History, env.Layout)
		if err != nil {
			return link, err
		}
	}
	link.Step, err = e.newStep(link.Name, stepPath(index), settings, env)
	return link, err
}

func (e *Engine) newStep(name, path string, s *config.Step, env *operator.Env) (operator.Step, error) {
	switch kind := config.Kind(*s); kind {
	case "join":
		return join.New(name, s.Join, env), nil
	case "set":
		return edit.NewSet(s.Set, env.Layout, env.Layout.Zones)
	case "remove":
		return edit.Remove{Fields: env.Paths(s.Remove)}, nil
	case "filter":
		keep, err := env.Compile(s.Filter)
		return edit.Filter{Keep: keep}, err
	case "explode":
		return edit.NewExplode(name, env.Layout.Path(s.Explode)), nil
	case "route":
		return edit.Route{Output: env.Output(s.Route)}, nil
	case "copy":
		return edit.Route{Output: env.Output(s.Copy), Copy: true}, nil
	case "features":
		return features.New(name, s.Features, env)
	case "window":
		return window.New(name, s.Window, env)
	case "dedupe":
		return dedupe.New(name, path, s.Dedupe, env)
	case "pair":
		return pair.New(name, path, s.Pair, env)
	case "process":
		return process.New(name, path, s.Process, env, e.options.Steps)
	case "rules":
		return rules.New(name, s.Rules, env)
	case "parse":
		return parse.New(name, s.Parse, env)
	case "hold":
		return hold.New(name, s.Hold, env)
	default:
		return nil, fmt.Errorf("there is no step called %q", kind)
	}
}

// stepName is what messages call a step: its name, or what it does, with its
// number if that alone would not tell it from another.
func stepName(p *config.Pipeline, index int) string {
	name := plainName(p.Steps[index])
	for other, s := range p.Steps {
		if other != index && plainName(s) == name {
			return fmt.Sprintf("%s (step %d)", name, index+1)
		}
	}
	return name
}

func plainName(s config.Step) string {
	switch {
	case s.Name != "":
		return s.Name
	case s.Join != nil:
		return "join " + s.Join.Table
	}
	return config.Kind(s)
}
