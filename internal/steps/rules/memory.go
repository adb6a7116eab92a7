package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/rulebook"
)

const (
	maxAggregates = 64
	// aggregateBytes is about what an aggregate takes, in the index and in a task.
	aggregateBytes = 2 << 10
)

// memory is what a rule remembers: its key and compute. The methods that say so take nil, for a rule that has none.
type memory struct {
	key   []string // sorted, so that rules share a key however they list it
	set   aggregate.Set
	names []*event.Path // of the aggregates, where conditions read them
	about string
}

func remembers(r *rule) string {
	if r.memory == nil {
		return ""
	}
	return r.memory.about
}

// memory returns nil for a plain rule. Without compute, a column called key may be the table's own.
func (c *compiler) memory(row *rulebook.Row) *memory {
	isOwnKey := row.Has("key") && slices.Contains(row.Unknown(), "key")
	key := row.Value("key")
	text := computeText(row)
	if text == nil {
		if isOwnKey && key != nil {
			row.Failf("key", "it has no effect without compute; add the aggregates that the rule goes by, or remove it")
		}
		return nil
	}
	if obstacle := c.obstacle.Load(); obstacle != nil {
		row.Failf("compute", "the step would need state, and %s", *obstacle)
		return nil
	}
	m := &memory{key: keyOf(row, key)}
	for _, field := range c.settings.Key {
		if !slices.Contains(m.key, field) {
			row.Failf("key", "it must include %s, by which the step spreads its events; add that, or put the rule in a step with another key", field)
			return nil
		}
	}
	computes, err := config.RuleComputes(c.env.Pipeline, c.settings, m.key, text)
	if wrong, ok := errors.AsType[*config.SettingError](err); ok {
		row.Failf(wrong.Setting, "%w", wrong.Err)
		return nil
	}
	if len(computes) > maxAggregates {
		row.Failf("compute", "a rule may have at most %d aggregates", maxAggregates)
		return nil
	}
	m.set, err = aggregate.Compile(computes, c.env.Layout)
	if err != nil {
		row.Failf("compute", "%w", err)
		return nil
	}
	m.about = config.DescribeComputes(computes, m.key)
	row.Means("key", fmt.Sprintf("%q", m.key))
	for _, compute := range computes {
		row.Means("compute."+compute.Name, features.AggregateName(compute))
		m.names = append(m.names, c.conditionLayout().Field(compute.Name))
	}
	c.env.Paths(m.key) // which gives them slots, if it is early enough
	return m
}

// computeText returns the aggregates as YAML, or nil. A file or a database may have them as a
// map, as the text of one, or in columns such as compute.total.
func computeText(row *rulebook.Row) []byte {
	whole := row.Value("compute")
	var parts []byte
	for name, value := range row.Under("compute") {
		parts = fmt.Appendf(parts, "%q: %s\n", name, event.Text(value))
	}
	switch {
	case whole == nil:
		return parts
	case parts != nil:
		row.Failf("compute", "other columns have parts of it; keep one way of writing it")
	}
	return event.Text(whole)
}

// keyOf takes a list, the text of one, or fields with commas between them.
func keyOf(row *rulebook.Row, value []byte) (fields []string) {
	if text := event.Text(value); value != nil && event.Validate(text) == nil && text[0] == '[' {
		value = text
	}
	switch {
	case value == nil:
	case value[0] == '"':
		for field := range strings.SplitSeq(strings.Trim(string(event.Text(value)), "[]{} "), ",") {
			fields = append(fields, strings.TrimSpace(field))
		}
	case value[0] == '[':
		for field := range event.Elements(value) {
			if field[0] != '"' {
				row.Failf("key", "the name of a field is needed, not %s", event.KindOf(field))
			}
			fields = append(fields, string(event.Text(field)))
		}
	default:
		row.Failf("key", "a field or a list of fields is needed, not %s", event.KindOf(value))
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// has takes a nil memory, and reports whether a path starts with the name of an aggregate.
func (m *memory) has(path string) bool {
	return m != nil && slices.ContainsFunc(m.names, func(name *event.Path) bool { return overlap(name.String(), path) })
}

// isReadBy takes a nil memory.
func (m *memory) isReadBy(guard expr.Guard) bool {
	return slices.ContainsFunc(guard, func(term expr.Term) bool { return m.has(term.Path.String()) })
}

// bytes takes a nil memory.
func (m *memory) bytes() int64 {
	if m == nil {
		return 0
	}
	return int64(len(m.set)) * aggregateBytes
}

// readNames takes a nil memory.
func (m *memory) readNames(shapes *scope.Scope) {
	if m != nil {
		shapes.Read("key", m.key...)
		m.set.ReadNames(shapes)
	}
}

// addNames takes a nil memory, and returns the shape of events as the rule's expressions see them.
func (m *memory) addNames(events *shape.Shape) *shape.Shape {
	if m == nil {
		return events
	}
	seen := events.Clone()
	for i := range m.set {
		seen.Put(m.set[i].Name, m.set[i].Shape(events), true)
	}
	return seen
}
