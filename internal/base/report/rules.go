package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const rulesShown = 5

// RuleSet is the figures of one rules or parse step. For parse, a rule is a pattern.
type RuleSet struct {
	Step  string `json:"step"`
	Table string `json:"table"`
	// Version is a digest of the rows in force, so it is the same on every
	// instance that has the same rules.
	Version string `json:"version"`
	// Events is how many events met the step; at least one rule fired for Matched of them.
	Events  int64 `json:"events"`
	Matched int64 `json:"matched"`
	// Refused counts the snapshots and the records of a log that were not taken
	// in because a rule in them was broken. LastRefusal names the rule and the column.
	Refused     int64  `json:"refused"`
	LastRefusal string `json:"last_refusal,omitempty"`
	// Rules are those in the table now, in the order in which they are tried.
	Rules []Rule `json:"rules"`
}

// Rule is the figures of one rule, over all its versions.
type Rule struct {
	ID string `json:"id"`
	// Remembers describes the aggregates of a rule that has any.
	Remembers string `json:"remembers,omitempty"`
	Hits      int64  `json:"hits"`
	// Errors counts the events on which the rule failed, and so did not fire.
	Errors    int64  `json:"errors"`
	LastError string `json:"last_error,omitempty"`
}

// RedactRules hides the secrets in the errors that rule sets quote.
func RedactRules(s *Summary, redact func(string) string) {
	for i := range s.RuleSets {
		set := &s.RuleSets[i]
		set.LastRefusal = redact(set.LastRefusal)
		for j, rule := range set.Rules {
			if rule.LastError != "" {
				set.Rules[j].LastError = redact(rule.LastError)
			}
		}
	}
}

func writeRuleSet(lines io.Writer, set RuleSet) {
	fmt.Fprintf(lines, "  %s\t%s of %s matched, version %s\n", set.Step, Number(set.Matched), counted(set.Events, "event"), set.Version)
	if top := topRules(set.Rules, func(r Rule) int64 { return r.Hits }); top != "" {
		fmt.Fprintf(lines, "  \tmost hits: %s\n", top)
	}
	if top := topRules(set.Rules, func(r Rule) int64 { return r.Errors }); top != "" {
		fmt.Fprintf(lines, "  \tmost errors: %s\n", top)
	}
	if set.Refused > 0 {
		fmt.Fprintf(lines, "  \t%s\n", counted(set.Refused, "refused update"))
	}
}

func topRules(rules []Rule, count func(Rule) int64) string {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return count(r) == 0 })
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(count(b), count(a)) })
	var parts []string
	for _, rule := range rules[:min(rulesShown, len(rules))] {
		parts = append(parts, fmt.Sprintf("%q (%s)", rule.ID, Number(count(rule))))
	}
	return strings.Join(parts, ", ")
}
