package features

import (
	"encoding/binary"
	"math"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// Format 3, whose number is in the plan. A time is 8 bytes, little-endian; other
// numbers are uvarints; a field is as in wire.AppendField. A key's pieces are:
//
//	'h'                                    its head: latest time, whether it has a
//	                                       timer, and per group its number and a field
//	'c' group 'p' page                    a page of a tree: events, or branches
//	'c' group 'i' id                      the place of a history row that is in a page
//	'c' group 't' time id                 the place of an event that shares its time with many
//	'c' group 'v' column period(8) value  where a value of distinct first and last occurs;
//	                                       for approx_distinct a hash or a coupon
//	'c' group 's' column block(2)         coupons of approx_distinct whose events are pruned
//	'c' group 'a' place                   the features that an event got, if it may be retracted
//
// A group's field is: last rank, last page, newest time, end of history; and its series,
// that of the events and then one for each distinct (see distinctsOf). Further:
//
//	place   time rank
//	event   place, and a field of one field per column
//	branch  first place, last place, page, and a field of one summary field per column
//	series  gone, base, top, (if there is one:) height and pruneFrom, count, tail
//
// The task's own pieces are in plan.go, mark.go and package fifo, and the events that wait for
// the watermark in ordered.go. Format 2 lacks only some kinds of column, and a plan with
// none of those is stored as that. Format 1 also lacks the pieces 't' and 'a', tags,
// gaps and all waiting events. It has a timer for each key where the others have a cleanup.
const (
	formatVersion = 3
	plainVersion  = 2
)

const timeBytes = 8

var headPiece = []byte{'h'}

const (
	groupPiece  = 'c'
	pagePiece   = 'p'
	idPiece     = 'i'
	tiePiece    = 't'
	valuePiece  = 'v'
	answerPiece = 'a'
	couponPiece = 's'
)

// place orders a key's events: by time, and then by a rank that counts arrivals from 1.
type place struct {
	at   event.Time
	rank uint64
}

var (
	beforeAll = place{at: event.NoTime}
	afterAll  = endOf(event.MaxTime)
)

// endOf returns the place that no event of a time comes after.
func endOf(at event.Time) place { return place{at, math.MaxUint64} }

func (p place) before(other place) bool {
	return p.at < other.at || p.at == other.at && p.rank < other.rank
}

// previous returns the last place before that of an event.
func (p place) previous() place { return place{p.at, p.rank - 1} }

// span is the places after one and up to another.
type span struct{ after, upTo place }

// instant returns the span of the events that have one time.
func instant(at event.Time) span { return span{place{at: at}, endOf(at)} }

func cutTime(stored []byte) (at event.Time, rest []byte) {
	if len(stored) < timeBytes {
		return event.NoTime, nil
	}
	return wire.ReadFixed[event.Time](stored), stored[timeBytes:]
}

func (p place) appendTo(dst []byte) []byte {
	return binary.AppendUvarint(wire.AppendFixed(dst, p.at), p.rank)
}

func cutPlace(stored []byte) (p place, rest []byte) {
	p.at, rest = cutTime(stored)
	p.rank, rest = wire.CutUvarint(rest)
	return p, rest
}

func cutEvent(stored []byte) (p place, columns, rest []byte) {
	p.at, rest = cutTime(stored)
	p.rank, rest = wire.CutUvarint(rest)
	columns, rest = wire.CutField(rest)
	return p, columns, rest
}

func appendEvent(dst []byte, p place, columns []byte) []byte {
	return wire.AppendField(p.appendTo(dst), columns)
}

// column returns one of an event's columns.
func column(columns []byte, number int) (operand []byte) {
	for range number + 1 {
		operand, columns = wire.CutField(columns)
	}
	return operand
}

// branch stands for a page and all below it.
type branch struct {
	first, last place
	page        uint64
	summaries   []byte
}

func (b branch) appendTo(dst []byte) []byte {
	return wire.AppendField(binary.AppendUvarint(b.last.appendTo(b.first.appendTo(dst)), b.page), b.summaries)
}

func cutBranch(stored []byte) (b branch, rest []byte) {
	b.first, rest = cutPlace(stored)
	b.last, rest = cutPlace(rest)
	b.page, rest = wire.CutUvarint(rest)
	b.summaries, rest = wire.CutField(rest)
	return b, rest
}

// cutEntry reads what the events of a page at height 0 and the branches of a
// higher one have in common.
func cutEntry(stored []byte, height int) (first, last place, rest []byte) {
	if height == 0 {
		first, _, rest = cutEvent(stored)
		return first, first, rest
	}
	b, rest := cutBranch(stored)
	return b.first, b.last, rest
}

// skipEntries returns what follows so many entries.
func skipEntries(entries []byte, height, count int) []byte {
	for ; count > 0 && len(entries) > 0; count-- {
		_, _, entries = cutEntry(entries, height)
	}
	return entries
}

// upTo returns the part of some bytes that comes before their rest.
func upTo(all, rest []byte) []byte { return all[:len(all)-len(rest)] }

// usualLengthBytes is the room that is left for the length of a field that is built in place.
const usualLengthBytes = 2

// endField makes a field of what follows that room, which is at start. It moves no
// bytes if the length fills the room.
func endField(dst []byte, start int) []byte {
	var room [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(room[:0], uint64(len(dst)-start-usualLengthBytes)+1)
	if len(length) == usualLengthBytes {
		copy(dst[start:], length)
		return dst
	}
	return slices.Replace(dst, start, start+usualLengthBytes, length...)
}

func appendFlag(dst []byte, flag bool) []byte {
	if flag {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func cutFlag(stored []byte) (flag bool, rest []byte) {
	n, rest := wire.CutUvarint(stored)
	return n != 0, rest
}
