package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/stream"
)

var (
	errExpansion = errors.New("aliases expand to far more than the file holds; write the values out")
	errDepth     = fmt.Errorf("values are nested more than %d deep, or aliases expand to themselves", event.MaxDepth)
)

// scalarTags are YAML's own. Any other is likely the start of a value, such as a negated
// condition, which the parser has taken off.
var scalarTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!binary", "!!merge"}

// converter writes nodes as JSON, within a budget for the whole text.
type converter struct {
	budget int // in bytes of JSON, roughly
	lines  [][]byte

	// The line last looked at, by column. One line may hold a whole file.
	line       []rune
	lineNumber int
}

func newConverter(text []byte, eol byte) converter {
	return converter{budget: 16<<20 + 100*len(text), lines: bytes.Split(text, []byte{eol})}
}

func (v *converter) appendRecord(dst []byte, node *yaml.Node) ([]byte, error) {
	dst, err := v.append(dst, node, 0)
	if err == nil && dst[0] != '{' {
		err = fmt.Errorf("a record must be a map, not %s", event.KindOf(dst))
	}
	return dst, err
}

// spend charges for a visit to node, and follows it if it is an alias.
func (v *converter) spend(node *yaml.Node, depth int) (*yaml.Node, error) {
	const nodeBytes = 4
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v.budget -= nodeBytes + len(node.Value)
	if v.budget < 0 {
		return nil, errExpansion
	}
	if depth > event.MaxDepth {
		return nil, errDepth
	}
	return node, nil
}

func (v *converter) append(dst []byte, node *yaml.Node, depth int) ([]byte, error) {
	node, err := v.spend(node, depth)
	if err != nil {
		return nil, err
	}
	if len(dst) > stream.MaxRecordBytes {
		return nil, stream.ErrTooLong
	}
	switch node.Kind {
	case yaml.MappingNode:
		dst, err = v.appendMembers(append(dst, '{'), node, map[string]bool{}, depth+1)
		if err != nil {
			return nil, err
		}
		return append(dst, '}'), nil
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for _, element := range node.Content {
			dst, err = v.append(event.AppendComma(dst), element, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	if !slices.Contains(scalarTags, node.ShortTag()) || node.Tag == "!" {
		return nil, fmt.Errorf("YAML reads a leading ! as a tag; put the value on line %d in quotes", node.Line)
	}
	return appendScalar(dst, node), nil
}

// appendMembers appends the members of a map whose keys are not taken. A map's
// own keys win over those that it merges with <<, and earlier merges over later.
func (v *converter) appendMembers(dst []byte, node *yaml.Node, taken map[string]bool, depth int) ([]byte, error) {
	keys := make([]*yaml.Node, len(node.Content)/2)
	wins := make(map[string]bool, len(keys))
	for i := range keys {
		key, err := v.spend(node.Content[2*i], depth)
		if err != nil {
			return nil, err
		}
		keys[i] = key
		if isMerge(key) {
			continue
		}
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("the key on line %d is a list or a map; put it in quotes", key.Line)
		}
		if i > 0 && node.Style&yaml.FlowStyle != 0 && v.hasNoColon(key, node.Content[2*i+1]) {
			return nil, fmt.Errorf("inside { } a comma ends a value, which leaves %q on line %d alone; put the value in quotes", key.Value, key.Line)
		}
		if _, twice := wins[key.Value]; twice {
			return nil, fmt.Errorf("the key %q is there again on line %d; start each record with a dash", key.Value, key.Line)
		}
		wins[key.Value], taken[key.Value] = !taken[key.Value], true
	}
	for i, key := range keys {
		var err error
		if value := node.Content[2*i+1]; isMerge(key) {
			dst, err = v.appendMerged(dst, value, taken, depth+1)
		} else if wins[key.Value] {
			dst, err = v.append(append(event.AppendString(event.AppendComma(dst), key.Value), ':'), value, depth)
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (v *converter) appendMerged(dst []byte, node *yaml.Node, taken map[string]bool, depth int) ([]byte, error) {
	node, err := v.spend(node, depth)
	if err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return v.appendMembers(dst, node, taken, depth)
	case yaml.SequenceNode:
		for _, element := range node.Content {
			dst, err = v.appendMerged(dst, element, taken, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
	return nil, fmt.Errorf("<< on line %d must name a map or a list of maps", node.Line)
}

// hasNoColon goes by the text, since {a } and {a: } give the same nodes.
func (v *converter) hasNoColon(key, value *yaml.Node) bool {
	if key.Style != 0 || value.Kind != yaml.ScalarNode || value.Style != 0 || value.Value != "" || key.Line > len(v.lines) {
		return false
	}
	if v.lineNumber != key.Line {
		v.line = bytes.Runes(v.lines[key.Line-1])
		v.lineNumber = key.Line
	}
	rest := v.line[min(key.Column-1, len(v.line)):]
	name := []rune(key.Value)
	if len(rest) < len(name) || !slices.Equal(rest[:len(name)], name) {
		return false // it spans lines, or has an anchor
	}
	rest = rest[len(name):]
	next := slices.IndexFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })
	return next < 0 || rest[next] != ':'
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// appendScalar follows YAML 1.2, in which NO is text, except that digits with a
// leading zero stay text too, as they do in CSV.
func appendScalar(dst []byte, node *yaml.Node) []byte {
	text, tag := node.Value, node.ShortTag()
	switch {
	case tag == "!!null", tag == "!!float" && strings.EqualFold(text, ".nan"):
		return append(dst, "null"...)
	case tag == "!!bool" && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return append(dst, strings.ToLower(text)...)
	case node.Style == 0 && event.IsNumber([]byte(text)):
		return append(dst, text...) // also where it is too large for the parser to call it a number
	case tag == "!!int" || tag == "!!float":
		if number, ok := jsonNumber(text); ok {
			return append(dst, number...)
		}
	}
	return event.AppendString(dst, text)
}

// jsonNumber respells numbers such as +1, .5, 1. and 0x1F.
func jsonNumber(text string) (number string, ok bool) {
	const maxDigits = 1000 // changing the base takes quadratic time
	digits, negative := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	if len(digits) <= maxDigits && (strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0o")) {
		value, ok := new(big.Int).SetString(text, 0)
		return value.String(), ok
	}
	if strings.HasPrefix(digits, ".") {
		digits = "0" + digits
	}
	number = strings.TrimSuffix(digits, ".")
	if negative {
		number = "-" + number
	}
	return number, event.IsNumber([]byte(number))
}
