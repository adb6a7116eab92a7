package plan

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// nameColumns tells each source of p which of its columns p names, and which
// are keys. It changes nothing that p shares with the pipeline of which it is a copy.
func nameColumns(p *config.Pipeline) {
	p.Inputs, p.Tables, p.Steps = slices.Clone(p.Inputs), slices.Clone(p.Tables), slices.Clone(p.Steps)
	for i := range p.Inputs {
		in := &p.Inputs[i]
		r := readsOf(&in.Source)
		keys := keyFields(p.Steps)
		if in.Correct != nil {
			r.read(in.Correct.ID...)
			keys = append(keys, in.Correct.ID...)
		}
		r.steps(p.Steps)
		for _, o := range p.Outputs {
			r.read(o.Key...)
			r.read(o.Columns...)
			r.read(config.PartitionFields(&o)...)
			r.evaluate(o.DeleteWhen)
		}
		in.Source = config.WithKeyColumns(config.WithNamedColumns(in.Source, r.names), keys)
	}
	for i := range p.Tables {
		t := &p.Tables[i]
		r := readsOf(&t.Source)
		r.read(t.Key...)
		r.read(t.PrimaryKey...)
		if t.Until != "" {
			r.read(t.Until)
		}
		r.evaluate(t.DeleteWhen)
		if t.Snapshot != nil {
			r.read(t.Snapshot.By)
			r.evaluate(t.Snapshot.EndsWhen)
		}
		for j := range p.Steps {
			r.table(t.Name, p.Steps[j:])
		}
		t.Source = config.WithKeyColumns(config.WithNamedColumns(t.Source, r.names), keyColumns(t, p.Steps))
	}
	for i, s := range p.Steps {
		if s.Features != nil && s.Features.History != nil {
			features := *s.Features
			r := readsOf(s.Features.History)
			r.features(&features)
			features.History = new(config.WithKeyColumns(config.WithNamedColumns(*features.History, r.names), keyFields(p.Steps)))
			p.Steps[i].Features = &features
		}
		if s.Rules != nil && s.Rules.History != nil {
			rules := *s.Rules
			rules.History = new(config.WithKeyColumns(config.WithNamedColumns(*rules.History, readsOf(rules.History).names), keyFields(p.Steps)))
			p.Steps[i].Rules = &rules
		}
		if s.Process != nil && s.Process.History != nil {
			process := *s.Process
			process.History = new(config.WithKeyColumns(config.WithNamedColumns(*process.History, readsOf(process.History).names), keyFields(p.Steps)))
			p.Steps[i].Process = &process
		}
	}
}

// reads collects the fields that a pipeline reads before it has written them.
type reads struct {
	names, written []string
	texts          []string // the paths and expressions, whole
	blind          bool     // a step has added fields that are not known beforehand
}

func readsOf(s *config.Source) *reads {
	r := new(reads)
	r.evaluate(s.Where)
	r.assign(s.Set)
	r.read(s.Time)
	return r
}

func (r *reads) read(paths ...string) {
	r.texts = append(r.texts, paths...)
	for _, path := range paths {
		ofSource := path != "" && !r.blind && !event.IsHiddenName(path) && !slices.Contains(r.written, path)
		if ofSource && !slices.Contains(r.names, path) {
			r.names = append(r.names, path)
		}
	}
}

func (r *reads) write(field string) {
	r.written = append(r.written, field)
	r.blind = r.blind || field == "."
}

// evaluate leaves an expression that is wrong for its step to report.
func (r *reads) evaluate(expression string) {
	if expression == "" {
		return
	}
	program, err := expr.Inspect(expression)
	if err == nil {
		r.read(program.Fields()...)
		r.texts = append(r.texts, expression)
	}
}

func (r *reads) assign(set []config.Assignment) {
	for _, a := range set {
		r.evaluate(a.Expression)
		r.write(a.Field)
	}
}

func (r *reads) compute(all []config.Compute) {
	for _, c := range all {
		for _, field := range []string{c.Of, c.By} {
			if field != "_time" && field != "_input" && field != config.WholeEvent {
				r.read(field)
			}
		}
		r.evaluate(c.Where)
	}
}

func (r *reads) features(f *config.Features) {
	r.read(slices.Concat(f.Key, f.ID)...)
	r.evaluate(f.ResetWhen)
	r.compute(f.Compute)
	r.write(f.Into)
}

func (r *reads) window(w *config.Window) {
	r.read(w.Key...)
	r.compute(w.Compute)
	r.blind = true
}

func (r *reads) sequence(s *config.Sequence) {
	r.read(s.Key...)
	for _, item := range s.Match {
		r.evaluate(item.When)
		r.evaluate(item.Not)
		r.write(item.Name)
	}
	r.blind = true
}

func (r *reads) parse(p *config.Patterns) {
	r.read(p.Field)
	r.write(p.Into)
}

func (r *reads) call(c *config.Call) {
	r.evaluate(c.Body)
	r.write(c.Into)
}

func (r *reads) steps(steps []config.Step) {
	for i := range steps {
		s := &steps[i]
		r.evaluate(s.When)
		kindOf(s).reads(r, s)
	}
}

func (r *reads) join(j *config.Join) {
	if j.Each != "" {
		return // its keys and its row are within the elements
	}
	r.read(j.Key...)
	for _, alternate := range j.Or {
		r.read(alternate.Key...)
	}
	if j.Wait != nil {
		r.read(j.Wait.KeepOrder)
	}
	if j.Into != "." || j.Fields == nil {
		r.write(j.Into)
		return
	}
	for _, field := range j.Fields {
		r.write(field.Name)
	}
}

// table notes the columns of a table that the first of steps names, and those
// that later ones reach through the row that it joins.
func (r *reads) table(name string, steps []config.Step) {
	s := &steps[0]
	if TableOf(s) != name {
		return
	}
	r.read(kindOf(s).columns...)
	if s.Join == nil {
		return
	}
	r.read(s.Join.Column...)
	for _, alternate := range s.Join.Or {
		r.read(alternate.Column...)
	}
	for _, field := range s.Join.Fields {
		r.read(field.Column)
	}
	if s.Join.Fields == nil {
		r.within(s.Join.Into, steps[1:])
	}
}

func (r *reads) within(field string, steps []config.Step) {
	var later reads
	later.steps(steps)
	member := regexp.MustCompile(`(?:^|[^\w.])` + regexp.QuoteMeta(field) + `\??\.(\w+)`)
	for _, text := range later.texts {
		for _, match := range member.FindAllStringSubmatch(text, -1) {
			r.read(match[1])
		}
	}
}

// DigestOfReads changes when an edit changes the names that the inputs and steps read.
// It is stored in state.
func (p *Plan) DigestOfReads() []byte {
	var all reads
	all.steps(p.Pipeline.Steps)
	for i := range p.Pipeline.Inputs {
		all.texts = append(all.texts, readsOf(&p.Pipeline.Inputs[i].Source).texts...)
	}
	texts := slices.DeleteFunc(all.texts, func(text string) bool { return text == "" })
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return digest[:]
}
