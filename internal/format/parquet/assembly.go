package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

var errLevels = errors.New("its columns do not agree on the shape of the row, so the file is damaged; write or copy it again")

// assembly holds, for each column, the values of a row that have not been
// used. A field that is null or empty has one value in each of its columns.
type assembly [][]parquet.Value

func (a assembly) appendField(dst []byte, n *node) (_ []byte, err error) {
	if len(a[n.firstLeaf]) == 0 {
		return nil, errLevels
	}
	present := a[n.firstLeaf][0].DefinitionLevel() >= n.defined
	switch {
	case n.optional && !present:
		return append(dst, "null"...), a.skip(n)
	case !n.repeated:
		return a.appendValue(dst, n)
	}
	brackets := "[]"
	if n.role == asEntry {
		brackets = "{}"
	}
	if !present {
		return append(dst, brackets...), a.skip(n)
	}
	for dst = append(dst, brackets[0]); ; dst = append(dst, ',') {
		dst, err = a.appendValue(dst, n)
		if err != nil {
			return nil, err
		}
		if next := a[n.firstLeaf]; len(next) == 0 || next[0].RepetitionLevel() < n.repeats {
			return append(dst, brackets[1]), nil
		}
	}
}

func (a assembly) skip(n *node) error {
	for leaf := n.firstLeaf; leaf < n.endLeaf; leaf++ {
		if len(a[leaf]) == 0 {
			return errLevels
		}
		a[leaf] = a[leaf][1:]
	}
	return nil
}

// appendValue appends one value of a field that is known to be there.
func (a assembly) appendValue(dst []byte, n *node) (_ []byte, err error) {
	if len(dst) > logical.MaxBytes {
		return nil, logical.ErrTooLarge
	}
	switch n.role {
	case asScalar:
		value := a[n.firstLeaf][0]
		a[n.firstLeaf] = a[n.firstLeaf][1:]
		if value.IsNull() {
			return nil, errLevels
		}
		return n.scalar(dst, value)
	case asChild:
		return a.appendField(dst, n.children[0])
	case asEntry:
		start := len(dst)
		dst, err = a.appendField(dst, n.children[0])
		if err != nil {
			return nil, err
		}
		if dst[start] != '"' {
			dst = event.AppendString(dst[:start], string(dst[start:]))
		}
		return a.appendField(append(dst, ':'), n.children[1])
	}
	dst = append(dst, '{')
	for _, child := range n.children {
		dst, err = a.appendField(append(event.AppendComma(dst), child.label...), child)
		if err != nil {
			return nil, logical.In(child.name, err)
		}
	}
	return append(dst, '}'), nil
}
