package cases

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/run/sandbox"
)

// maxFailures bounds those that are shown of one output.
const maxFailures = 10

// expect accounts for all that has left since it was last called: an output that
// the action does not name must have had nothing.
func (p *player) expect(ctx context.Context, a action) error {
	outputs := p.box.Chain.Env.Pipeline.Outputs
	for _, g := range a.groups {
		got, err := p.box.Output(g.name)
		if err != nil {
			return err
		}
		want, err := g.read(ctx, config.Source{})
		if err != nil {
			return err
		}
		for _, record := range want {
			if event.Validate(record.JSON) != nil || record.JSON[0] != '{' {
				return fmt.Errorf("%s: this is not a JSON object", record.Place)
			}
		}
		if g.name == "" {
			g.name = outputs[p.box.Chain.DefaultOutput].Name
		}
		isTopic := slices.ContainsFunc(outputs, func(o config.Output) bool { return o.Name == g.name && connectors.TraitsOfOutput(&o).Topic })
		p.compare(g.name, isTopic, g.place, want, got)
	}
	for i, output := range outputs {
		p.compare(output.Name, connectors.TraitsOfOutput(&output).Topic, a.place, nil, p.box.Take(i))
	}
	return nil
}

// compare sets aside the events that are as expected, and pairs the rest in order.
func (p *player) compare(output string, isTopic bool, place event.Place, want []sandbox.Record, got [][]byte) {
	differences := p.differences
	if isTopic {
		differences = p.recordDifferences
	}
	var missing []sandbox.Record
	var disorder event.Place
	earlier := len(p.failures)
	left := make([]int, len(got))
	last := -1
	for i := range left {
		left[i] = i
	}
	for _, expected := range want {
		at := slices.IndexFunc(left, func(i int) bool { return differences(expected.JSON, got[i]) == nil })
		if at < 0 {
			missing = append(missing, expected)
			continue
		}
		if left[at] < last && disorder.Line == 0 {
			disorder = expected.Place
		}
		last = left[at]
		left = slices.Delete(left, at, at+1)
	}
	for i := range min(max(len(missing), len(left)), maxFailures) {
		switch {
		case i >= len(left):
			p.failf(missing[i].Place, "output %s lacks this event:\n%s", output, delta.Show(missing[i].JSON))
		case i >= len(missing):
			p.failf(place, "output %s has an event that is not expected:\n%s", output, delta.Show(got[left[i]]))
		default:
			p.failf(missing[i].Place, "event %d of output %s differs:\n%s\nin %s", left[i]+1, output,
				strings.Join(differences(missing[i].JSON, got[left[i]]), "\n"), delta.Show(got[left[i]]))
		}
	}
	more := max(len(missing), len(left)) - maxFailures
	if more > 0 {
		p.failf(place, "output %s differs in %d more events", output, more)
	}
	if len(p.failures) == earlier && disorder.Line != 0 && !p.anyOrder {
		p.failf(disorder, "output %s has this event earlier than it is listed; if order does not matter, set any_order: true", output)
	}
}

// differences returns a line for each field of an object that is not as expected.
func (p *player) differences(want, got []byte) (lines []string) {
	for _, change := range delta.Between(want, got) {
		if change.Before != nil || !p.partial {
			lines = append(lines, fmt.Sprintf("%s: expected %s, got %s", delta.Name(change.Field), delta.Show(change.Before), delta.Show(change.After)))
		}
	}
	return lines
}

// recordDifferences compares a record's key and headers only if they are expected.
// A key is its text, so 42 will do for "42".
func (p *player) recordDifferences(want, got []byte) []string {
	asked := []byte{'{'}
	for name, value := range event.Members(got) {
		field := string(event.Text(name))
		expected := event.Member(want, field)
		if field == record.KeyField && expected != nil && bytes.Equal(event.Text(expected), event.Text(value)) {
			value = expected
		}
		if expected != nil || field != record.KeyField && field != record.HeadersField {
			asked = event.AppendMember(asked, name, value)
		}
	}
	if event.Member(got, record.HeadersField) == nil && event.Member(want, record.HeadersField) != nil {
		asked = append(event.AppendComma(asked), `"`+record.HeadersField+`":{}`...)
	}
	return p.differences(want, append(asked, '}'))
}

// checkState takes null for a key that has no state.
func (p *player) checkState(g group) error {
	for i, key := range g.keys {
		got, err := p.box.State(g.name, key...)
		if err != nil {
			return err
		}
		if got == nil {
			got = event.Null
		}
		within := func(value []byte) []byte { return slices.Concat([]byte(`{"state":`), value, []byte("}")) }
		if lines := p.differences(within(g.records[i].JSON), within(got)); lines != nil {
			p.failf(g.records[i].Place, "the state of key %q in %s differs:\n%s", strings.Join(key, ", "), g.name, strings.Join(lines, "\n"))
		}
	}
	return nil
}
