package sequence

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	yamlformat "example.com/garnish/internal/format/yaml"
	"example.com/garnish/internal/steps/rulebook"
)

// maxYAMLBytes bounds a cell that the YAML parser, which builds all of it in memory, is given.
const maxYAMLBytes = 64 << 10

var itemSettings = []string{"name", "when", "not", "times", "min", "max", "next"}

func (s *Step) rowKind() rulebook.Kind[pattern, *patternSet] {
	return rulebook.Kind[pattern, *patternSet]{
		Noun:    "sequence",
		Terms:   fmt.Sprint(s.settings.Key, s.settings.TTL),
		Compile: s.compileRow,
		Index: func(rows []*rulebook.Rule[pattern]) *patternSet {
			patterns := make([]*pattern, len(rows))
			for i, row := range rows {
				patterns[i] = &row.Compiled
			}
			return newPatternSet(patterns)
		},
	}
}

func (s *Step) compileRow(row *rulebook.Row) (p pattern, size int64) {
	sound := true
	fail := func(column, problem string) {
		sound = false
		row.Failf(column, "%s", problem)
	}
	d := definition{ID: row.ID()}
	if within := row.Text("within"); within != "" {
		var err error
		d.Within, err = config.ParseDuration(within)
		if err != nil {
			fail("within", err.Error())
		}
	}
	d.Match = readItems(row.Value("match"), fail)
	config.CheckPattern(s.settings, d.Match, d.Within, fail)
	if !sound {
		return p, 0
	}
	row.Means("match", string(d.text()))
	p, err := compile(d, s.env.Layout)
	if wrong, ok := errors.AsType[*config.SettingError](err); ok {
		fail(wrong.Setting, wrong.Err.Error())
		return p, 0
	}
	for i := range p.items {
		size += s.restrain(&p.items[i], fail)
	}
	s.names.checkChange(row, &p)
	return p, size
}

// restrain holds an item from a table to the bounds of a rule, and returns its size.
func (s *Step) restrain(it *item, fail func(column, problem string)) int64 {
	if it.when == nil {
		return 0
	}
	for _, name := range it.when.Tables() {
		at := slices.IndexFunc(s.env.Pipeline.Tables, func(t config.Table) bool { return t.Name == name })
		if at < 0 {
			fail(it.setting, fmt.Sprintf("there is no table %q to look up", name))
		} else if t := &s.env.Pipeline.Tables[at]; t.Sharded || t.OnDemand != nil {
			fail(it.setting, fmt.Sprintf("table %q is sharded or on_demand, so lookup cannot read it; join it in an earlier step", name))
		}
	}
	it.when = it.when.Frugal()
	if it.guard != nil {
		it.guard = it.guard.Frugal()
	}
	return 2 * it.when.Bytes()
}

// readItems takes an array or, as a cell has it, the text of one.
func readItems(value []byte, fail func(column, problem string)) (items []config.SequenceItem) {
	if value == nil {
		return nil
	}
	value, err := asJSON(bytes.TrimSpace(event.Text(value)))
	if err != nil {
		fail("match", "invalid YAML: "+strings.TrimPrefix(err.Error(), "yaml: "))
		return nil
	}
	if !bytes.HasPrefix(value, []byte("[")) {
		fail("match", "a list of items is needed, such as [{name: big, when: amount > 500}]")
		return nil
	}
	for element := range event.Elements(value) {
		var it config.SequenceItem
		for quoted, member := range event.Members(element) {
			name := string(event.Text(quoted))
			if err := readSetting(&it, name, member); err != nil {
				fail(fmt.Sprintf("match[%d].%s", len(items), name), err.Error())
			}
		}
		items = append(items, it)
	}
	return items
}

// asJSON takes JSON or YAML, and returns nil for a text with no value.
func asJSON(text []byte) ([]byte, error) {
	if event.Validate(text) == nil {
		return text, nil
	}
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("it is longer than %d bytes; write it as JSON", maxYAMLBytes)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%w; a condition with brackets, braces or commas needs quotes around it", err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return yamlformat.Values(text)(document.Content[0])
}

func readSetting(it *config.SequenceItem, name string, value []byte) (err error) {
	text := string(event.Text(value))
	switch {
	case !slices.Contains(itemSettings, name):
		return fmt.Errorf("unknown setting %q%s", name, config.Suggest(name, itemSettings))
	case event.IsNull(value):
		return nil
	case value[0] == '{' || value[0] == '[':
		return fmt.Errorf("a single value is needed, not %s; put text in quotes", event.KindOf(value))
	case strings.TrimSpace(text) == "":
		return errors.New("it is empty; remove it or give it a value")
	}
	switch name {
	case "name":
		it.Name = text
	case "when":
		it.When = text
	case "not":
		it.Not = text
	case "times":
		it.Times, err = readCount(text)
	case "min":
		it.Min, err = readCount(text)
	case "max":
		it.Max, err = readCount(text)
	case "next":
		it.Next, err = strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%.40s is neither true nor false", text)
		}
	}
	return err
}

func readCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%.40s is not a whole number that is more than 0", text)
	}
	return count, nil
}
