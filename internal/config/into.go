package config

// A step never overwrites a field that only the default of its into names. So these
// steps remember that default, which stands for as long as into is left as it is.

type defaulting interface{ intoIsDefault() bool }

// IntoIsDefault reports whether a step's into was left for Resolve to fill in.
func IntoIsDefault(settings defaulting) bool { return settings.intoIsDefault() }

func (j *Join) intoIsDefault() bool     { return j.Into == j.defaultInto }
func (f *Features) intoIsDefault() bool { return f.Into == f.defaultInto }
func (r *Rules) intoIsDefault() bool    { return r.Into == r.defaultInto }

// noteDefaultIntos runs before the defaults are filled in.
func (c *checker) noteDefaultIntos() {
	for _, step := range c.p.Steps {
		if j := step.Join; j != nil && j.Into == "" {
			j.defaultInto = j.Table
		}
		if f := step.Features; f != nil && f.Into == "" {
			f.defaultInto = "features"
		}
		if r := step.Rules; r != nil && r.Into == "" {
			r.defaultInto = "rules"
		}
	}
}

// StepsBefore returns the steps that come before the one with these settings.
func StepsBefore(p *Pipeline, settings defaulting) []Step {
	for i, step := range p.Steps {
		if step.Features == settings || step.Rules == settings {
			return p.Steps[:i]
		}
	}
	return nil
}
