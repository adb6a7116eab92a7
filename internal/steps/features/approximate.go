package features

import (
	"bytes"
	"encoding/binary"

	"example.com/garnish/internal/steps/aggregate"
)

// An approx_distinct with a start counts its hashes exactly, since the series keeps the events
// of its window anyway. One of all time is a sketch in two parts, each a distinct: the first
// few hashes, and the coupons. See aggregate.Estimate.
//
// Where a coupon first occurs matters only while that event is in the series. After that
// it is settled: all that is kept is a byte in a block.

type sketchPart uint8

const (
	noSketch sketchPart = iota
	sketchHashes
	sketchCoupons
)

// distinctsOf returns what counts the values of a column, with series numbered from first on.
func distinctsOf(plan columnPlan, column int, pages *pages, first int) []*distinct {
	if !plan.function().CountsValues() || plan.LastEvents > 0 {
		return nil
	}
	values := newDistinct(column, plan.Over, pages, first)
	if plan.function() == aggregate.Distinct || plan.Over > 0 {
		return []*distinct{values}
	}
	coupons := newDistinct(column, 0, pages, first+1)
	values.part, coupons.part = sketchHashes, sketchCoupons
	return []*distinct{values, coupons}
}

// valueOf returns what the distinct counts of an operand. It is valid until the next.
func (d *distinct) valueOf(operand []byte) []byte {
	if d.part != sketchCoupons {
		return operand
	}
	d.coupon = aggregate.CouponOf(operand)
	return d.coupon[:]
}

func (d *distinct) isValue(operand, value []byte) bool {
	if d.part != sketchCoupons {
		return bytes.Equal(operand, value)
	}
	return aggregate.CouponOf(operand) == aggregate.Coupon(value)
}

// take is add for an operand, which a sketch may have no need of. If events can be
// retracted it needs every hash, since their count may fall under the limit again.
func (d *distinct) take(p place, operand []byte, newest, retractable bool) {
	value := d.valueOf(operand)
	switch s := d.changes; {
	case d.part == sketchHashes && !retractable && d.count(p) > aggregate.ExactLimit+spareHashes:
	case d.part == sketchCoupons && s.blocks.Has(s.key, d.blockName(), d.coupon):
	default:
		d.add(p, value, newest)
	}
}

// spareHashes are kept beyond the limit, for when events that have failed are taken out again.
const spareHashes = aggregate.ExactLimit

// settle is for the coupon that valueOf has returned, of an event that is pruned.
func (d *distinct) settle(value []byte) {
	s := d.changes
	if s.blocks.Include(s.key, d.blockName(), d.coupon) > 0 {
		s.space.Delete(s.key, d.name(0, value))
	}
}

func (d *distinct) blockName() []byte {
	p := d.changes.pages
	p.piece = append(binary.AppendUvarint(p.name(couponPiece), uint64(d.column)), d.coupon.Block()...)
	return p.piece
}
