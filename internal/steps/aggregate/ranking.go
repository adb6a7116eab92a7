package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// An operand of top or bottom is n, a field with what it is ranked by, and the value.
// The field is nil if the value ranks itself.

func appendRanked(dst []byte, n int, by, value []byte) []byte {
	if bytes.Equal(by, value) {
		by = nil
	}
	return append(wire.AppendField(binary.AppendUvarint(dst, uint64(n)), by), value...)
}

func cutRanked(operand []byte) (n int, by, value []byte) {
	limit, rest := wire.CutUvarint(operand)
	by, value = wire.CutField(rest)
	if by == nil {
		by = value
	}
	return int(limit), by, value
}

// ranking is the best n operands so far, best first. A tie goes to the earlier time,
// then to the lesser source, and then to the earlier arrival.
type ranking []candidate

type candidate struct {
	at      event.Time
	source  []byte // as in Entry
	operand []byte
}

func (c *candidate) beats(f Function, zone *time.Location, other *candidate) bool {
	_, own, _ := cutRanked(c.operand)
	_, others, _ := cutRanked(other.operand)
	if preference := f.prefer(own, others, zone); preference != 0 {
		return preference < 0
	}
	return cmp.Or(cmp.Compare(c.at, other.at), bytes.Compare(c.source, other.source)) < 0
}

// add reports whether a candidate, which arrived after the others, is among the best.
func (r *ranking) add(f Function, zone *time.Location, c candidate) bool {
	best := *r
	n, by, _ := cutRanked(c.operand)
	if len(by) == 0 { // it is damaged
		return false
	}
	place := len(best)
	if place > 0 && c.beats(f, zone, &best[place-1]) {
		place = sort.Search(place-1, func(i int) bool { return c.beats(f, zone, &best[i]) })
	}
	if place >= n {
		return false
	}
	*r = slices.Insert(best[:min(len(best), n-1)], place, c)
	return true
}

// has reports whether an operand may be among the best.
func (r ranking) has(at event.Time, operand []byte) bool {
	return slices.ContainsFunc(r, func(c candidate) bool { return c.at == at && bytes.Equal(c.operand, operand) })
}

func (r *ranking) merge(f Function, zone *time.Location, stored []byte) (rest []byte) {
	count, rest := wire.CutUvarint(stored)
	first, entering := len(*r) == 0, true
	for ; count > 0 && len(rest) > 0; count-- {
		var c candidate
		var at int64
		at, rest = wire.CutVarint(rest)
		c.at = event.Time(at)
		c.source, rest = wire.CutField(rest)
		c.operand, rest = wire.CutField(rest)
		if first {
			*r = append(*r, c)
		} else if entering {
			entering = r.add(f, zone, c) // those that follow are no better
		}
	}
	return rest
}

func (r ranking) appendStored(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(r)))
	for _, c := range r {
		dst = wire.AppendField(wire.AppendField(binary.AppendVarint(dst, int64(c.at)), c.source), c.operand)
	}
	return dst
}

// appendJSON appends the values, as an array or else only the best.
func (r ranking) appendJSON(dst []byte, array bool) []byte {
	if len(r) == 0 {
		return append(dst, event.Null...)
	}
	if !array {
		_, _, value := cutRanked(r[0].operand)
		return append(dst, value...)
	}
	dst = append(dst, '[')
	for _, c := range r {
		_, _, value := cutRanked(c.operand)
		dst = append(append(dst, value...), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}
