package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// schema is what a Config says about rows. It never changes.
type schema struct {
	name      string
	keyParts  int
	versioned bool
	retain    time.Duration
	clock     func() event.Time // nil if every version is in force once it is written

	expire   time.Duration // see expire.go
	wall     func() event.Time
	onExpire func(w *Writer, key []byte)

	indexes   []index
	secondary []*index // those that need entries of their own
	byColumns bool     // some index reads the rows' JSON
}

type index struct {
	number    int
	match     Match
	columns   []*event.Path // nil for the table's key
	normalize event.Normalize
}

func newSchema(c *Config) (*schema, error) {
	s := &schema{name: c.Name, keyParts: max(len(c.Key), 1), versioned: c.Versioned, indexes: make([]index, len(c.Indexes))}
	if c.Versioned {
		s.retain, s.clock = c.Retain, c.Clock
	} else {
		s.expire, s.wall, s.onExpire = c.Expire, c.Clock, c.OnExpire
	}
	for i, spec := range c.Indexes {
		columns := spec.Columns
		if len(columns) == 0 {
			columns = c.Key
		}
		switch {
		case spec.Match == Range && len(columns) != 2:
			return nil, fmt.Errorf("a range needs two columns, from and to, not %d", len(columns))
		case (spec.Match == CIDR || spec.Match == Prefix) && len(columns) > 1:
			return nil, fmt.Errorf("a match by network or prefix needs one column, not %d", len(columns))
		}
		ix := &s.indexes[i]
		*ix = index{number: i, match: spec.Match, normalize: c.Normalize}
		// A range is read from the row even where it is the key, which cannot hold a null.
		if spec.Match == Range || !slices.Equal(columns, c.Key) {
			for _, column := range columns {
				ix.columns = append(ix.columns, event.ParsePath(column))
			}
			s.byColumns = true
		}
		if !ix.isPrimary() {
			s.secondary = append(s.secondary, ix)
		}
	}
	return s, nil
}

// describe names the table in an error.
func (s *schema) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", s.name, err)
}

func (s *schema) check(row *Row) error {
	switch {
	case len(row.Key)+len(row.JSON) > maxRowBytes:
		return errors.New("the row is larger than 1 GiB")
	case row.Deleted:
		return nil
	case len(row.JSON) == 0:
		return errors.New("the row is empty")
	}
	for _, ix := range s.secondary {
		if ix.match == CIDR || ix.match == Range {
			var scratch [96]byte
			if _, _, err := ix.appendEntry(scratch[:0], row.Key, row.JSON); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ix *index) isPrimary() bool { return ix.match == Exact && ix.columns == nil }

// appendNumber appends what all of the index's entries start with.
func (ix *index) appendNumber(dst []byte) []byte { return binary.AppendUvarint(dst, uint64(ix.number)) }

// appendEntry appends what a row is filed under, or returns nil if it is filed
// under nothing. A search tries only the shapes in use: the lengths of prefixes or
// networks, or the domains of ranges.
func (ix *index) appendEntry(dst, key, row []byte) (entry []byte, shape int, err error) {
	if ix.columns != nil && len(row) == 0 {
		return nil, 0, nil
	}
	if ix.match == Range {
		return ix.appendRange(dst, row)
	}
	dst = ix.appendNumber(dst)
	start := len(dst)
	if ix.columns == nil {
		dst = append(dst, key...)
	} else {
		var ok bool
		dst, ok = event.AppendKeyIn(dst, row, ix.columns, ix.normalize)
		if !ok {
			return nil, 0, nil
		}
	}
	switch ix.match {
	case Prefix:
		shape = len(dst) - start
	case CIDR:
		network, err := parseNetwork(dst[start:])
		if err != nil {
			return nil, 0, err
		}
		dst = appendNetwork(dst[:start], network)
		shape = shapeOfNetwork(network)
	}
	return dst, shape, nil
}
