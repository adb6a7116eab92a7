package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
	"example.com/garnish/internal/format/stream"
)

// node is a field of the schema.
type node struct {
	name     string
	label    []byte // "name":
	role     role
	children []*node
	scalar   scalar

	optional, repeated bool
	// A value is there if its definition level reaches defined. It is a further
	// element of this field if its repetition level is repeats.
	defined, repeats   int
	firstLeaf, endLeaf int // the columns that hold its values
}

// role is what a node becomes in JSON.
type role uint8

const (
	asObject role = iota
	asScalar
	asChild // its only child stands for it, as in the layers of a list
	asEntry // a key and a value of a map
)

var errSchema = errors.New("its schema is not a tree")

// schemaParser makes a tree of the elements, which come depth first.
type schemaParser struct {
	rest   []format.SchemaElement
	leaves int
}

func parseSchema(elements []format.SchemaElement) (*node, error) {
	p := schemaParser{rest: elements}
	return p.parse(&node{}, 0)
}

func (p *schemaParser) parse(parent *node, depth int) (_ *node, err error) {
	switch {
	case len(p.rest) == 0:
		return nil, damaged(errSchema)
	case depth > logical.MaxDepth:
		return nil, logical.ErrTooDeep
	case p.leaves == stream.MaxColumns:
		return nil, stream.ErrTooWide
	}
	element := &p.rest[0]
	p.rest = p.rest[1:]
	n := &node{
		name: element.Name, label: append(event.AppendString(nil, element.Name), ':'),
		defined: parent.defined, repeats: parent.repeats, firstLeaf: p.leaves,
	}
	if depth > 0 && element.RepetitionType.V != format.Required {
		n.defined++
		n.optional = element.RepetitionType.V == format.Optional
		if !n.optional {
			n.repeated, n.repeats = true, n.repeats+1
		}
	}
	for range element.NumChildren.V {
		child, err := p.parse(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	switch {
	case len(n.children) > 0:
		n.settleRoles(element)
	case depth == 0 || !element.Type.Valid:
		return nil, damaged(errSchema)
	default:
		n.scalar, err = scalarOf(element)
		if err != nil {
			return nil, fmt.Errorf("column %.100q: %w", n.name, err)
		}
		n.role = asScalar
		p.leaves++
	}
	n.endLeaf = p.leaves
	return n, nil
}

// settleRoles knows lists and maps, also in the older forms that the format's
// rules for backward compatibility describe.
func (n *node) settleRoles(element *format.SchemaElement) {
	inner := n.children[0]
	if len(n.children) > 1 || !inner.repeated {
		return
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch {
	case isList || isConverted(element, deprecated.List):
		n.role = asChild
		if len(inner.children) == 1 && !inner.children[0].repeated && inner.name != "array" && inner.name != n.name+"_tuple" {
			inner.role = asChild
		}
	case isMap || isConverted(element, deprecated.Map) || isConverted(element, deprecated.MapKeyValue):
		n.role = asChild
		if len(inner.children) == 2 {
			inner.role = asEntry
		}
	}
}

func isConverted(element *format.SchemaElement, to deprecated.ConvertedType) bool {
	return element.ConvertedType.Valid && element.ConvertedType.V == to
}
