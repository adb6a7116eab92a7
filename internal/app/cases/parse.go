package cases

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	records "example.com/garnish/internal/format/yaml"
	"example.com/garnish/internal/run/sandbox"
)

// maxNodes bounds what aliases can multiply a file to.
const maxNodes = 1 << 20

var (
	settingNames = []string{"partial", "any_order", "partitions", "tasks", "start", "calls"}
	actionNames  = []string{"rows", "delete", "history", "events", "advance", "crash", "end", "expect", "state", "parked", "fails"}
)

// parser goes on past every fault, so that all are reported at once.
type parser struct {
	path     string
	json     func(*yaml.Node) ([]byte, error)
	nodes    int
	problems config.Problems
}

func newParser(path string, text []byte) *parser {
	return &parser{path: path, json: records.Values(text)}
}

func (p *parser) reject(n *yaml.Node, format string, args ...any) {
	problem := config.Problem{Place: config.Place{File: p.path, Line: n.Line, Column: max(n.Column, 1)}, Message: fmt.Sprintf(format, args...)}
	if len(p.problems) < 100 && !slices.Contains(p.problems, problem) {
		p.problems = append(p.problems, problem)
	}
}

func (p *parser) place(n *yaml.Node) event.Place {
	return event.Place{Origin: p.path, Line: int64(n.Line)}
}

// visit follows an alias, and returns an empty node once there have been too many.
func (p *parser) visit(n *yaml.Node) *yaml.Node {
	p.nodes++
	if p.nodes > maxNodes {
		p.reject(&yaml.Node{Line: 1}, "the cases are too large once their aliases are expanded")
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entries yields a map's keys and values in order. With names, it allows no others.
func (p *parser) entries(n *yaml.Node, what string, names ...string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n.Kind != yaml.MappingNode {
			p.reject(n, "%s must be a map, written as name: value", what)
			return
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(n.Content, 2) {
			key := p.visit(pair[0])
			switch {
			case names != nil && !slices.Contains(names, key.Value):
				p.reject(key, "unknown setting %q%s", key.Value, config.Suggest(key.Value, names))
			case seen[key.Value]:
				p.reject(key, "%q is given twice; to do something again, list each turn under steps", key.Value)
			case !yield(key, p.visit(pair[1])):
				return
			default:
				seen[key.Value] = true
			}
		}
	}
}

func (p *parser) items(n *yaml.Node, what string) (items []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		p.reject(n, "%s must be a list; start each item with \"- \"", what)
		return nil
	}
	for _, item := range n.Content {
		items = append(items, p.visit(item))
	}
	return items
}

// scalar reads a single value. wanted says what it should be.
func scalar[T any](p *parser, n *yaml.Node, wanted string, parse func(string) (T, error)) T {
	value, err := parse(n.Value)
	if err != nil || n.Kind != yaml.ScalarNode || n.Value == "" {
		p.reject(n, "this must be %s", wanted)
	}
	return value
}

func (p *parser) text(n *yaml.Node) string {
	return scalar(p, n, "text", func(text string) (string, error) { return text, nil })
}

func (p *parser) flag(n *yaml.Node) bool { return scalar(p, n, "true or false", strconv.ParseBool) }

func (p *parser) count(n *yaml.Node, low, high int) int {
	return scalar(p, n, fmt.Sprintf("a whole number from %d to %d", low, high), func(text string) (int, error) {
		count, err := strconv.Atoi(text)
		if count < low || count > high {
			err = strconv.ErrRange
		}
		return count, err
	})
}

func (p *parser) time(n *yaml.Node) time.Time {
	return scalar(p, n, "a time such as 2024-05-01T09:00:00Z", func(text string) (time.Time, error) { return parseTime(event.AppendString(nil, text)) })
}

func parseTime(value []byte) (time.Time, error) {
	times, err := eventtime.NewParser("", nil)
	if err != nil {
		return time.Time{}, err
	}
	return times.ParseStd(value)
}

func (p *parser) suite(root *yaml.Node) (suite *Suite, pipeline string) {
	suite = &Suite{Path: p.path}
	extension := filepath.Ext(p.path)
	if isCases(p.path) {
		pipeline = strings.TrimSuffix(p.path, marker+extension) + extension
	}
	var shared Case
	var cases []*yaml.Node
	for key, value := range p.entries(root, "a file of cases", slices.Concat([]string{"pipeline", "cases", "rows", "history"}, settingNames)...) {
		switch key.Value {
		case "pipeline":
			pipeline = p.text(value)
			if !filepath.IsAbs(pipeline) {
				pipeline = filepath.Join(filepath.Dir(p.path), pipeline)
			}
		case "cases":
			cases = p.items(value, "cases")
		default:
			p.entry(&shared, key, value)
		}
	}
	for i, n := range cases {
		c := Case{Name: fmt.Sprint("case ", i+1), Place: p.place(n), settings: shared.settings, actions: slices.Clone(shared.actions)}
		suite.Cases = append(suite.Cases, p.oneCase(c, n))
	}
	switch {
	case p.problems != nil:
	case cases == nil:
		p.reject(root, "the file needs cases: a list of at least one")
	case pipeline == "":
		p.reject(root, "the file needs pipeline: the path of the pipeline that it tests")
	}
	return suite, pipeline
}

func (p *parser) oneCase(c Case, n *yaml.Node) Case {
	faults := len(p.problems)
	for key, value := range p.entries(n, "a case", slices.Concat([]string{"name", "steps"}, actionNames, settingNames)...) {
		switch key.Value {
		case "name":
			c.Name = p.text(value)
		case "steps":
			for _, turn := range p.items(value, "steps") {
				if turn.Value == "crash" || turn.Value == "end" {
					c.actions = append(c.actions, action{verb: turn.Value, place: p.place(turn)})
					continue
				}
				for key, value := range p.entries(turn, "a step", actionNames...) {
					p.entry(&c, key, value)
				}
			}
		default:
			p.entry(&c, key, value)
		}
	}
	if len(p.problems) == faults && !slices.ContainsFunc(c.actions, action.checks) {
		p.reject(n, "this case checks nothing; give it expect, state, parked or fails")
	}
	return c
}

func (p *parser) replies(n *yaml.Node) map[string]string {
	replies := map[string]string{}
	for into, reply := range p.entries(n, "calls") {
		replies[into.Value] = scalar(p, reply, "an expression, in quotes if it starts with { or [", func(text string) (string, error) { return text, nil })
	}
	return replies
}

func (p *parser) entry(c *Case, key, value *yaml.Node) {
	switch key.Value {
	case "partial":
		c.partial = p.flag(value)
	case "any_order":
		c.anyOrder = p.flag(value)
	case "calls":
		c.calls = p.replies(value)
	case "partitions":
		c.layout.Partitions = p.count(value, 1, sandbox.MaxTasks)
	case "tasks":
		c.layout.Tasks = p.count(value, 1, sandbox.MaxTasks)
	case "start":
		c.layout.Start = p.time(value)
	case "crash", "end":
		if p.flag(value) {
			c.actions = append(c.actions, action{verb: key.Value, place: p.place(key)})
		}
	default:
		c.actions = append(c.actions, p.action(key, value))
	}
}
