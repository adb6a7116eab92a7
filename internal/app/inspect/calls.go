package inspect

import (
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/expr"
)

// WithoutCalls returns a pipeline that asks no service. In place of each call, it sets
// the step's into to the expression that replies has for that field.
func WithoutCalls(p *config.Pipeline, replies map[string]string) (*config.Pipeline, error) {
	stubbed := *p
	stubbed.Steps = slices.Clone(p.Steps)
	var fields []string
	for i, step := range p.Steps {
		if step.Call == nil {
			continue
		}
		into := step.Call.Into
		reply, given := replies[into]
		if !given {
			return nil, fmt.Errorf("a test asks no service, so say what the call answers, as in calls: {%s: EXPRESSION}", into)
		}
		if _, err := expr.Validate(reply, config.Functions(p)); err != nil {
			return nil, fmt.Errorf("calls: %s: %w", into, err)
		}
		stubbed.Steps[i].Call = nil
		stubbed.Steps[i].Set = []config.Assignment{{Field: into, Expression: reply}}
		fields = append(fields, into)
	}
	for _, field := range slices.Sorted(maps.Keys(replies)) {
		if !slices.Contains(fields, field) {
			return nil, fmt.Errorf("calls: no call has into: %s%s", field, config.Suggest(field, fields))
		}
	}
	return &stubbed, nil
}
