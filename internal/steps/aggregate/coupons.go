package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/state"
)

// The operand of approx_distinct is a hash. Up to ExactLimit of them are counted as
// distinct counts values. Beyond that the answer is estimated from how many different
// coupons they have drawn, as in a CPC sketch. A coupon is one of the registers, all
// equally likely, and a level that is half as likely as the one below.
//
// Unlike a register's maximum, that count can be kept up a value at a time, and
// counted down again. Its standard error is 0.4%.
const (
	// ExactLimit is where a few shared coupons no longer make an error of 2%.
	ExactLimit = 256

	hashBytes    = 8
	registerBits = 15
	levels       = 64 - registerBits + 1
)

// Coupon is a level and a register. Its first two bytes name its block.
type Coupon [3]byte

// CouponOf returns the coupon that an operand of approx_distinct draws.
func CouponOf(operand []byte) Coupon {
	var whole [hashBytes]byte
	copy(whole[:], operand)
	hash := binary.BigEndian.Uint64(whole[:])
	register := hash & (1<<registerBits - 1)
	return Coupon{byte(min(bits.LeadingZeros64(hash), levels-1)), byte(register >> 8), byte(register)}
}

// Block returns what tells the piece that holds the coupon from others.
func (c *Coupon) Block() []byte { return c[:2] }

// Estimate returns the answer for so many different hashes, as far as they are kept, and coupons.
func Estimate(hashes, coupons int64) int64 {
	if hashes <= ExactLimit {
		return hashes
	}
	curve := couponCurve()
	i := sort.Search(len(curve)-2, func(i int) bool { return curve[i+1].coupons >= float64(coupons) })
	low, high := curve[i], curve[i+1]
	share := min((float64(coupons)-low.coupons)/(high.coupons-low.coupons), 1)
	return max(int64(math.Round(low.values+share*(high.values-low.values))), ExactLimit+1)
}

type curvePoint struct{ values, coupons float64 }

// couponCurve says how many coupons to expect of so many values, at points 2% apart.
var couponCurve = sync.OnceValue(func() (curve []curvePoint) {
	const registers = 1 << registerBits
	for values := float64(ExactLimit); values < 1<<56; values *= 1.02 {
		var coupons float64
		for level := range levels {
			chance := math.Ldexp(1.0/registers, -min(level+1, levels-1))
			coupons -= registers * math.Expm1(values*math.Log1p(-chance))
		}
		curve = append(curve, curvePoint{values, coupons})
	}
	return curve
})

// Blocks keeps coupons in a step's state, up to 256 in a piece that the caller names.
// A piece is a field with the last byte of each, and then how often each is used, unless
// all are used once. Blocks is for one goroutine.
type Blocks struct {
	space         *state.Space
	loaded, other block
	stored        []byte
}

// NewBlocks returns the blocks in a space.
func NewBlocks(space *state.Space) *Blocks { return &Blocks{space: space} }

// Has reports whether a coupon is in its block.
func (b *Blocks) Has(key, piece []byte, c Coupon) bool {
	members, _ := wire.CutField(b.space.Get(key, piece))
	return bytes.IndexByte(members, c[2]) >= 0
}

// Include sees to it that a coupon is in its block, and returns 1 if it was not.
func (b *Blocks) Include(key, piece []byte, c Coupon) (gained int64) {
	if b.Has(key, piece, c) {
		return 0
	}
	return b.count(key, piece, c, 1)
}

// count changes the uses of a coupon, and returns how many coupons the block has gained.
func (b *Blocks) count(key, piece []byte, c Coupon, change int64) (gained int64) {
	b.loaded.read(b.space.Get(key, piece))
	gained = b.loaded.count(c[2], change)
	b.save(key, piece)
	return gained
}

// countAll is count for each coupon of a stored block, given what its uses there amount to.
func (b *Blocks) countAll(key, piece, stored []byte, change func(uses int64) int64) (gained int64) {
	b.other.read(stored)
	b.loaded.read(b.space.Get(key, piece))
	for i, member := range b.other.members {
		gained += b.loaded.count(member, change(b.other.uses[i]))
	}
	b.save(key, piece)
	return gained
}

func (b *Blocks) save(key, piece []byte) {
	if len(b.loaded.members) == 0 {
		b.space.Delete(key, piece)
		return
	}
	b.stored = wire.AppendField(b.stored[:0], b.loaded.members)
	if slices.Max(b.loaded.uses) > 1 {
		for _, uses := range b.loaded.uses {
			b.stored = binary.AppendUvarint(b.stored, uint64(uses))
		}
	}
	b.space.Set(key, piece, b.stored)
}

type block struct {
	members []byte
	uses    []int64
}

func (b *block) read(stored []byte) {
	members, rest := wire.CutField(stored)
	b.members = append(b.members[:0], members...)
	b.uses = b.uses[:0]
	for range members {
		uses := uint64(1)
		if len(rest) > 0 {
			uses, rest = wire.CutUvarint(rest)
		}
		b.uses = append(b.uses, int64(uses))
	}
}

func (b *block) count(member byte, change int64) (gained int64) {
	switch i := bytes.IndexByte(b.members, member); {
	case i < 0 && change > 0:
		b.members = append(b.members, member)
		b.uses = append(b.uses, change)
		return 1
	case i < 0:
	case b.uses[i]+change <= 0:
		b.members = slices.Delete(b.members, i, i+1)
		b.uses = slices.Delete(b.uses, i, i+1)
		return -1
	default:
		b.uses[i] += change
	}
	return 0
}
