package monitor

import (
	"cmp"
	"path/filepath"
	"strings"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

// outline leaves out the routes that end branches, which nobody wrote.
func (m *Monitor) outline() report.Outline {
	p := m.plan.Pipeline
	outline := report.Outline{Steps: []report.Part{}}
	for _, in := range p.Inputs {
		part := report.Part{Name: in.Name, Kind: connectors.TraitsOf(&in.Source).Kind, Does: m.nearby(cmp.Or(in.Topic, in.TopicPattern, in.File, in.Use))}
		if m.plan.Chain.Env.Output(in.Late) >= 0 {
			part.Sends = in.Late
		}
		outline.Inputs = append(outline.Inputs, part)
	}
	for i := range p.Steps {
		if !config.IsExit(&p.Steps[i]) {
			outline.Steps = append(outline.Steps, m.partOfStep(i))
		}
	}
	for _, o := range p.Outputs {
		part := report.Part{Name: o.Name, Kind: connectors.TraitsOfOutput(&o).Kind, Does: m.nearby(config.DescribeOutput(&o))}
		switch {
		case o.Default:
			part.Role = "default"
		case o.Name == p.OnError:
			part.Role = "on_error"
		}
		outline.Outputs = append(outline.Outputs, part)
	}
	return outline
}

// nearby gives a path within the pipeline's folder as it was written.
func (m *Monitor) nearby(path string) string {
	return strings.TrimPrefix(path, config.Dir(m.plan.Pipeline)+string(filepath.Separator))
}

func (m *Monitor) partOfStep(number int) report.Part {
	s, link := &m.plan.Pipeline.Steps[number], &m.plan.Chain.Links[number]
	part := report.Part{
		Name: link.Name, Kind: config.Kind(*s), Table: plan.TableOf(s), Does: config.Describe(s),
		Branch: link.Branch, Sends: config.OutputOf(s), Corrected: link.Corrected,
	}
	if link.Meter != nil {
		part.Flow = link.Meter.Flow()
	}
	return part
}
