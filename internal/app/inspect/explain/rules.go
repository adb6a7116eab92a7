package explain

import (
	"fmt"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/task/operator"
)

// ruleSet returns the figures of a step's rules or patterns, if it has any.
func ruleSet(s operator.Step) (set report.RuleSet) {
	var summary report.Summary
	if reporter, ok := s.(operator.Reporter); ok {
		reporter.Report(&summary)
	}
	if len(summary.RuleSets) > 0 {
		set = summary.RuleSets[0]
	}
	return set
}

// noteRules tells from a step's figures what its rules did to one event.
func (s *Step) noteRules(before, after report.RuleSet) {
	earlier := map[string]report.Rule{}
	for _, rule := range before.Rules {
		earlier[rule.ID] = rule
	}
	s.Version = after.Version
	for _, rule := range after.Rules {
		if rule.Hits > earlier[rule.ID].Hits {
			s.Rules = append(s.Rules, rule.ID)
		}
		if rule.Errors > earlier[rule.ID].Errors {
			s.Notes = append(s.Notes, fmt.Sprintf("%q failed: %q", rule.ID, rule.LastError))
		}
	}
}
