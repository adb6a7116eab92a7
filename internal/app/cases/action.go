package cases

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
)

// action is one thing that a case does or checks. The verb says which fields are set.
type action struct {
	verb  string
	place event.Place

	groups   []group
	duration time.Duration
	count    int
	text     string
}

// group is what an action has for one table, input, output or step.
type group struct {
	name    string // "" for the only input, or the end of the chain
	place   event.Place
	file    string // has the records, if it is set
	records []sandbox.Record
	keys    [][]string // those to delete; or one for each record, which is its state
}

func (a action) checks() bool {
	return a.verb == "expect" || a.verb == "state" || a.verb == "parked" || a.verb == "fails"
}

func (p *parser) action(key, value *yaml.Node) action {
	a := action{verb: key.Value, place: p.place(key)}
	switch a.verb {
	case "advance":
		a.duration = scalar(p, value, "a duration such as 30s, 5m or 7d", config.ParseDuration)
	case "parked":
		a.count = p.count(value, 0, math.MaxInt32)
	case "fails":
		a.text = p.text(value)
	default:
		mayBeUnnamed := a.verb == "events" || a.verb == "expect" || a.verb == "history"
		if mayBeUnnamed && value.Kind != yaml.MappingNode {
			a.groups = []group{p.group(a.verb, "", value)}
			break
		}
		for name, content := range p.entries(value, a.verb) {
			a.groups = append(a.groups, p.group(a.verb, name.Value, content))
		}
	}
	return a
}

func (p *parser) group(verb, name string, n *yaml.Node) group {
	g := group{name: name, place: p.place(n)}
	switch {
	case verb == "delete":
		for _, key := range p.items(n, "the keys to delete") {
			g.keys = append(g.keys, p.key(key))
		}
	case verb == "state":
		for key, state := range p.entries(n, "a step's state, by key,") {
			g.keys, g.records = append(g.keys, p.key(key)), append(g.records, sandbox.Record{JSON: p.value(state), Place: p.place(key)})
		}
	case n.Kind == yaml.ScalarNode && n.ShortTag() == "!!str" && n.Value != "-":
		g.file = config.Beside(p.path, n.Value)
	default:
		for _, item := range p.items(n, "this") {
			g.records = append(g.records, p.record(verb, item))
		}
	}
	return g
}

// key returns the text of each part.
func (p *parser) key(n *yaml.Node) (parts []string) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = p.items(n, "a key")
	}
	for _, item := range items {
		part, ok := event.AppendKey(nil, p.value(item), 0)
		parts = append(parts, string(part))
		if !ok {
			p.reject(item, "a key must be a text or a number, or a list of them")
		}
	}
	return parts
}

func (p *parser) value(n *yaml.Node) []byte {
	value, err := p.json(n)
	if err != nil {
		p.reject(n, "%v", err)
		return []byte("{}")
	}
	return value
}

// record takes a map, or a text that is the record as it stands, valid or not.
func (p *parser) record(verb string, n *yaml.Node) sandbox.Record {
	record := sandbox.Record{JSON: p.value(n), Place: p.place(n)}
	if record.JSON[0] == '"' {
		record.JSON = append([]byte{}, n.Value...)
		if verb != "expect" {
			return record
		}
	}
	if event.Validate(record.JSON) != nil || record.JSON[0] != '{' {
		p.reject(n, "this must be a map of fields, such as {id: 1}")
	} else if verb != "expect" {
		if err := takeMessage(&record); err != nil {
			p.reject(n, "%v", err)
		}
	}
	return record
}

// takeMessage moves the fields that describe a topic's message out of its value.
func takeMessage(record *sandbox.Record) error {
	rest := []byte{'{'}
	isTombstone := false
	for name, value := range event.Members(record.JSON) {
		switch string(event.Text(name)) {
		case "_key":
			record.Message.Key = slices.Clone(event.Text(value))
		case "_headers":
			for header, text := range event.Members(value) {
				record.Message.Headers = append(record.Message.Headers, event.Header{Name: string(event.Text(header)), Value: event.Text(text)})
			}
		case "_timestamp":
			at, err := parseTime(value)
			if err != nil {
				return fmt.Errorf("_timestamp: %w", err)
			}
			record.Message.Timestamp = event.TimeOf(at)
		case "_tombstone":
			isTombstone = string(value) == "true"
		case "_topic":
			record.Topic = string(event.Text(value))
		case "_partition":
			partition, err := strconv.ParseUint(string(value), 10, 16)
			if err != nil {
				return fmt.Errorf("_partition counts from 0, and cannot be %s", value)
			}
			record.Partition = int(partition) + 1
		default:
			rest = event.AppendMember(rest, name, value)
		}
	}
	record.JSON = slices.Concat(rest, []byte("}"))
	if isTombstone {
		record.JSON = nil
	}
	return nil
}
