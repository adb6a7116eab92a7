package expr

import (
	"bytes"
	"math"
	"slices"

	"example.com/garnish/internal/base/prefetch"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// Conditions is a shortcut through many conditions, for those that begin by
// comparing fields with constants. It keeps these comparisons side by side, since
// the closures of a thousand programs do not stay in the processor's cache.
// It never changes.
type Conditions struct {
	bounds      []int32 // condition n is comparisons[bounds[n]:bounds[n+1]]
	comparisons []comparison
}

// comparison is one link in a chain of and. With no path, it stands for a link
// that only its program can evaluate.
type comparison struct {
	path      *event.Path
	text      *value  // a text without escapes that the field must equal, or nil
	low, high float64 // else the field must be a number in this range, ends included
	negated   bool
}

// link is a comparison with the name that tells its path from all others.
type link struct {
	comparison
	name string
}

// NewConditions numbers the programs from 0.
func NewConditions(programs []*Program) *Conditions {
	count := 0
	paths := map[string]*event.Path{}
	for _, p := range programs {
		count += len(p.root.links())
	}
	c := &Conditions{bounds: make([]int32, 1, len(programs)+1), comparisons: make([]comparison, 0, count)}
	for n, p := range programs {
		for _, l := range p.root.links() {
			if shared := paths[l.name]; shared != nil {
				l.path = shared
			} else {
				paths[l.name] = l.path
			}
			c.comparisons = append(c.comparisons, l.comparison)
		}
		c.bounds = append(c.bounds, int32(len(c.comparisons)))
		moveEqualityLast(c.chain(int32(n)))
	}
	return c
}

// moveEqualityLast moves a leading equality to the end of a chain that can be decided whole.
// A condition is mostly asked about because an index has matched that equality, so the
// other links are likelier to settle it. One that can fail stays, so that no error is hidden.
func moveEqualityLast(chain []comparison) {
	first := chain[0]
	last := len(chain) - 1
	cannotFail := first.text != nil || first.low == first.high && !float(first.low).couldBeTime()
	if chain[last].path != nil && !first.negated && cannotFail {
		copy(chain, chain[1:])
		chain[last] = first
	}
}

// Warm starts to fetch what Decide reads of program n.
func (c *Conditions) Warm(n int32) {
	const mostWarmed = 4
	chain := c.chain(n)
	prefetch.Slice(chain[:min(len(chain), mostWarmed)])
}

func (c *Conditions) chain(n int32) []comparison { return c.comparisons[c.bounds[n]:c.bounds[n+1]] }

// Decide returns what Bool of program n would, if it is sure that Bool would not fail.
func (c *Conditions) Decide(n int32, e *event.Event) (holds, sure bool) {
	for i, chain := 0, c.chain(n); i < len(chain); i++ {
		link := &chain[i]
		if link.path == nil {
			return false, false
		}
		switch found := e.Get(link.path); {
		case event.IsNull(found):
			holds, sure = false, true
		case link.text != nil:
			holds = bytes.Equal(found, link.text.raw)
			sure = holds || found[0] == '"' && !hasEscape(found)
		default:
			var number float64
			number, sure = shortNumber(found)
			holds = link.low <= number && number <= link.high
		}
		if holds == link.negated || !sure {
			return false, sure
		}
	}
	return true, true
}

func (c code) links() []link {
	if c.chain == nil {
		return []link{{}}
	}
	return c.chain
}

// joinLinks returns the chain of left and right. What follows a link with no path
// would never be reached.
func joinLinks(left, right []link) []link {
	if left[len(left)-1].path == nil {
		return left
	}
	return append(left, right...)
}

// comparisonLinks returns the chain of an operator, or nil if there is no shortcut for it.
func comparisonLinks(operator string, left, right code) []link {
	if left.path == nil || right.constant == nil {
		return nil
	}
	c := comparison{path: left.path, negated: operator == "!="}
	equality := operator == "==" || operator == "!="
	if right.constant.kind == kindText && equality && !hasEscape(right.constant.raw) && right.constant.hasToken() {
		c.text = right.constant
		return []link{{c, left.name}}
	}
	n, isShort := shortNumber(right.constant.appendJSON(nil))
	below := math.Inf(-1)
	above := math.Inf(1)
	switch {
	case !isShort:
		return nil
	case equality:
		c.low, c.high = n, n
	case operator == "<":
		c.low = below
		c.high = math.Nextafter(n, below)
	case operator == "<=":
		c.low, c.high = below, n
	case operator == ">":
		c.low = math.Nextafter(n, above)
		c.high = above
	case operator == ">=":
		c.low, c.high = n, above
	default:
		return nil
	}
	return []link{{c, left.name}}
}

// shortNumber reads a JSON value if it is a number of at most 15 digits and no
// exponent. One division rounds those rightly, and no two share a float, so
// they compare as their floats do.
func shortNumber(raw []byte) (f float64, ok bool) {
	if len(raw) > len(powersOfTen) {
		return 0, false
	}
	coefficient, scale, ok := decimal.ParseShort(raw)
	if scale == 0 {
		return float64(coefficient), ok
	}
	return float64(coefficient) / powersOfTen[scale], ok
}

var powersOfTen = [15]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// Range is a field, and the least and the greatest number that it may be.
type Range struct {
	Field     string
	Low, High float64
}

// RangeOf returns a range of one of some fields such that Bool is false, and does not fail,
// wherever that field is null or a number outside it.
func (p *Program) RangeOf(fields []string) (r Range, ok bool) {
	for _, l := range p.root.links() {
		switch {
		case l.path == nil, l.negated:
			return r, false
		case l.text == nil:
			return Range{l.path.String(), l.low, l.high}, slices.Contains(fields, l.path.String())
		}
	}
	return r, false
}

// Excludes reports that a number which is known to about 15 digits is certainly outside the range. So is NaN.
func (r Range) Excludes(roughly float64) bool {
	margin := math.Abs(roughly)*1e-9 + 1e-300
	return math.IsNaN(roughly) || roughly+margin < r.Low || roughly-margin > r.High
}
