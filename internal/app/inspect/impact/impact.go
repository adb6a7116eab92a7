// Package impact runs the same events through a pipeline twice, with the present
// tables and with candidates for some, and sums up what would be different.
package impact

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/sandbox"
)

// maxFields bounds the fields that are counted, since events can make up their names.
const maxFields = 10_000

// Study is a comparison under way.
type Study struct {
	before, after *side
	report        Report
	fields        map[string]int64
	rules         map[ruleID]*Rule

	maxExamples int
	kinds       map[string]bool // of the examples so far
	spares      []Example       // of a kind that has one already
}

// New starts both sides, which differ only in their tables.
func New(before, after sandbox.Config, maxExamples int) (*Study, error) {
	s := &Study{
		before: newSide(before), after: newSide(after), maxExamples: maxExamples,
		fields: map[string]int64{}, rules: map[ruleID]*Rule{}, kinds: map[string]bool{},
		report: Report{Fields: []Field{}, Rules: []Rule{}, Examples: []Example{}},
	}
	for _, output := range before.Chain.Env.Pipeline.Outputs {
		s.report.Outputs = append(s.report.Outputs, Output{Name: output.Name})
	}
	if err := s.both((*side).Run); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close frees the state of both sides.
func (s *Study) Close() error { return errors.Join(s.before.Crash(), s.after.Crash()) }

func (s *Study) both(do func(*side) error) error {
	if err := do(s.before); err != nil {
		return err
	}
	if err := do(s.after); err != nil {
		return fmt.Errorf("with the candidate: %w", err)
	}
	return nil
}

// Add takes the next record of an input. All that leaves in its wake counts as its own.
func (s *Study) Add(input int, origin string, record source.Record) error {
	if record.Raw == nil {
		record.Raw = append([]byte{}, record.JSON...)
	}
	if err := s.both(func(side *side) error { return errors.Join(side.Queue(input, 0, origin, record), side.Settle()) }); err != nil {
		return err
	}
	s.report.Events++
	_, pairs, example := s.compare()
	if len(pairs) == 0 {
		return nil
	}
	s.report.Changed++
	example.Place = (event.Place{Origin: origin, Line: record.Line}).String()
	if record.Err == nil && event.Validate(record.JSON) == nil {
		example.Event = bytes.Clone(record.JSON)
	}
	s.count(pairs, example)
	return nil
}

// Finish ends the input, and returns all but the report's tables.
func (s *Study) Finish() (*Report, error) {
	if err := s.both((*side).End); err != nil {
		return nil, err
	}
	results, pairs, _ := s.compare()
	r := &s.report
	r.Closing = int64(results)
	r.ClosingChanged = int64(len(pairs))
	for i, p := range pairs {
		s.count(pairs[i:i+1], Example{Place: "at the end", Event: cmp.Or(p.before, p.after).json})
	}
	for _, field := range slices.Sorted(maps.Keys(s.fields)) {
		r.Fields = append(r.Fields, Field{field, s.fields[field]})
	}
	slices.SortStableFunc(r.Fields, func(a, b Field) int { return cmp.Compare(b.Events, a.Events) })
	r.Examples = append(r.Examples, s.spares[:min(len(s.spares), s.maxExamples-len(r.Examples))]...)
	r.Outputs = slices.DeleteFunc(r.Outputs, func(o Output) bool { return o.Before+o.After == 0 })
	s.listRules()
	return r, nil
}

// pair is a result on each side, or on one, that has no equal on the other.
type pair struct{ before, after *result }

// compare takes both outcomes. The example has only the rules that differ.
func (s *Study) compare() (results int, pairs []pair, example Example) {
	before, firedBefore := s.before.outcome()
	after, firedAfter := s.after.outcome()
	for _, r := range before {
		s.report.Outputs[r.output].Before++
	}
	for _, r := range after {
		s.report.Outputs[r.output].After++
	}
	pairs = pairUp(before, after)
	either := maps.Clone(firedBefore)
	maps.Copy(either, firedAfter)
	for id := range either {
		rule := s.rule(id)
		switch {
		case !firedBefore[id]:
			rule.After, rule.Gained, example.Gained = rule.After+1, rule.Gained+1, append(example.Gained, id.id)
		case !firedAfter[id]:
			rule.Before, rule.Lost, example.Lost = rule.Before+1, rule.Lost+1, append(example.Lost, id.id)
		default:
			rule.Before++
			rule.After++
		}
		if len(pairs) > 0 {
			rule.Changed++
		}
	}
	slices.Sort(example.Gained)
	slices.Sort(example.Lost)
	return max(len(before), len(after)), pairs, example
}

// pairUp sets aside the results that both sides have, and pairs the rest in order.
func pairUp(before, after []result) (pairs []pair) {
	before, after = without(before, after), without(after, before)
	for i := range max(len(before), len(after)) {
		var p pair
		if i < len(before) {
			p.before = &before[i]
		}
		if i < len(after) {
			p.after = &after[i]
		}
		if p.before == nil || p.after == nil || p.before.output != p.after.output || !delta.Equal(p.before.json, p.after.json) {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

func without(results, others []result) (rest []result) {
	type identity struct {
		output int
		json   string
	}
	counts := map[identity]int{}
	for _, other := range others {
		counts[identity{other.output, string(other.json)}]++
	}
	for _, r := range results {
		id := identity{r.output, string(r.json)}
		if counts[id] > 0 {
			counts[id]--
		} else {
			rest = append(rest, r)
		}
	}
	return rest
}

// count adds up the fields of one changed event, and may keep it as an example.
func (s *Study) count(pairs []pair, example Example) {
	fields := map[string]bool{}
	for _, p := range slices.Backward(pairs) { // so that the first is the example
		example.Before = s.outputOf(p.before)
		example.After = s.outputOf(p.after)
		example.Changes = nil
		if p.before != nil && p.after != nil && s.failed(p.before) == s.failed(p.after) {
			example.Changes = delta.Between(p.before.json, p.after.json)
		} else if s.failed(p.after) {
			example.Error = string(event.Text(event.Member(p.after.json, "error")))
		}
		for _, change := range example.Changes {
			fields[change.Field] = true
		}
	}
	for field := range fields {
		if s.fields[field] > 0 || len(s.fields) < maxFields {
			s.fields[field]++
		}
	}
	if len(s.report.Examples) == s.maxExamples {
		return
	}
	kind := fmt.Sprint(slices.Sorted(maps.Keys(fields)), example.Before, example.After, example.Gained, example.Lost)
	if !s.kinds[kind] {
		s.kinds[kind] = true
		s.report.Examples = append(s.report.Examples, example)
	} else if len(s.spares) < s.maxExamples {
		s.spares = append(s.spares, example)
	}
}

func (s *Study) failed(r *result) bool { return r != nil && r.output == s.before.Chain.ErrorOutput }

func (s *Study) outputOf(r *result) string {
	if r == nil {
		return ""
	}
	return s.report.Outputs[r.output].Name
}

func (s *Study) rule(id ruleID) *Rule {
	if s.rules[id] == nil {
		s.rules[id] = &Rule{Step: s.before.Chain.Links[id.link].Name, ID: id.id}
	}
	return s.rules[id]
}

// listRules leaves out the rules that are the same and fire on the same events.
func (s *Study) listRules() {
	before := s.before.meanings()
	after := s.after.meanings()
	for _, side := range []map[ruleID]string{before, after} {
		for id := range side {
			s.rule(id)
		}
	}
	for id, rule := range s.rules {
		switch {
		case before[id] == after[id]:
		case before[id] == "":
			rule.Edit = "added"
		case after[id] == "":
			rule.Edit = "removed"
		default:
			rule.Edit = "edited"
		}
		if rule.Edit != "" || rule.Gained+rule.Lost > 0 {
			s.report.Rules = append(s.report.Rules, *rule)
		}
	}
	slices.SortFunc(s.report.Rules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(b.Changed, a.Changed), cmp.Compare(a.Step, b.Step), cmp.Compare(a.ID, b.ID))
	})
}
