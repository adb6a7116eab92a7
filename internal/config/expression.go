package config

import (
	"errors"
	"regexp"
	"slices"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// inputTest finds the name in a comparison such as _input == "orders".
var inputTest = regexp.MustCompile(`(?:^|[\s(!&|])_input\s*[=!]=\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*(?:$|[)&|?]|and\b|or\b)`)

// expression checks that text compiles, and that the names in it exist.
func (c *checker) expression(path, text string) {
	if c.isFaulty(path) {
		return
	}
	program, err := expr.Validate(text, Functions(c.p))
	if err != nil {
		c.expressionError(path, text, err)
		return
	}
	for _, name := range program.Tables() {
		if t := c.tableNamed(path, name); t != nil && t.OnDemand != nil {
			c.reportf(path, "lookup cannot wait for the on_demand table %q; use a join", name)
		} else if t != nil && t.Sharded {
			c.reportf(path, "lookup cannot reach the keys that other tasks hold of the sharded table %q; use a join", name)
		} else if t != nil && t.Topic != "" && !readsField(text, event.KeyName) {
			editSource(&t.Source).lookedUp = true
		}
	}
	c.inputNames(path, text)
}

func (c *checker) expressionError(path, text string, err error) {
	offset := 0
	message := err.Error()
	if cause, ok := errors.AsType[*expr.Error](err); ok {
		offset, message = cause.Offset, cause.Message
	}
	if ofPipeline(c.p).origin != nil && ofPipeline(c.p).origin.spots[path].hasSecret {
		// The message could quote a piece of the secret, which redaction would miss.
		message = "the expression is not valid once its ${...} is replaced; does that need quotes?"
	}
	c.add(locateWithin(c.p, path, text, offset), "%s: %s", leaf(path), message)
	c.faulty[path] = true
}

func (c *checker) inputNames(path, text string) {
	var names []string
	for _, in := range c.p.Inputs {
		names = append(names, in.Name)
	}
	for _, m := range inputTest.FindAllStringSubmatchIndex(text, -1) {
		start := max(m[2], m[4])
		end := max(m[3], m[5])
		if name := text[start:end]; len(names) > 0 && !slices.Contains(names, name) {
			at := locateWithin(c.p, path, text, utf8.RuneCountInString(text[:start]))
			c.add(at, "there is no input %q%s", name, Suggest(name, names))
		}
	}
}
