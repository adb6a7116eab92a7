package config

import "example.com/garnish/internal/base/hidden"

// A step never overwrites a field that only the default of its into names. So these
// steps remember that default, which stands for as long as into is left as it is.

// IntoIsDefault reports whether the into of a join, of features or of rules was left
// for Resolve to fill in.
func IntoIsDefault(settings hidden.Owner) bool {
	var into string
	switch s := settings.(type) {
	case *Join:
		into = s.Into
	case *Features:
		into = s.Into
	case *Rules:
		into = s.Into
	}
	return into == hidden.Get[string](settings)
}

// noteDefaultIntos runs before the defaults are filled in.
func (c *checker) noteDefaultIntos() {
	for step := range c.writtenSteps() {
		if j := step.Join; j != nil && j.Into == "" {
			*hidden.Edit[string](j) = j.Table
		}
		if f := step.Features; f != nil && f.Into == "" {
			*hidden.Edit[string](f) = "features"
		}
		if r := step.Rules; r != nil && r.Into == "" {
			*hidden.Edit[string](r) = "rules"
		}
	}
}

// StepsBefore returns the steps that come before the one with these settings.
func StepsBefore(p *Pipeline, settings hidden.Owner) []Step {
	for i, step := range p.Steps {
		if step.Features == settings || step.Rules == settings {
			return StepsLeadingTo(p, i)
		}
	}
	return nil
}
