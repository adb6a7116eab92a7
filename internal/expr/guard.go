package expr

import (
	"hash/maphash"
	"math"
	"slices"

	"example.com/garnish/internal/event"
)

// A Guard is a test that an event must pass for a condition to hold, and that an
// index can answer: one of its terms must be met. It cannot fail.
type Guard []Term

// Term is met by an event whose value at Path has this Token.
type Term struct {
	Path  *event.Path
	Name  string // the same for all terms with this path, and only for them
	Token Token
}

// Token stands for a value within one process. Values that are equal have the
// same token, and others hardly ever do.
type Token uint64

var tokenSeed = maphash.MakeSeed()

// TokenOf returns the token of a JSON value, or of nil for an absent one.
func TokenOf(json []byte) Token {
	if len(json) > 0 && json[0]-'1' < 9 {
		if f, short := shortNumber(json); short {
			return Token(math.Float64bits(f))
		}
	}
	return fromJSON(json).token()
}

func (v value) token() Token {
	switch {
	case v.kind == kindText:
		return Token(maphash.Bytes(tokenSeed, event.Text(v.raw)))
	case !v.isNumber():
		return ^Token(int64(v.kind)<<1 | v.bits) // as a float, that is not a number
	case v.float() == 0:
		return 0 // of either sign
	}
	return Token(math.Float64bits(v.float()))
}

// Guards returns tests that all hold wherever the expression is true.
func (p *Program) Guards() []Guard { return p.root.guards() }

// Admits reports whether the event passes the test.
func (g Guard) Admits(e *event.Event) bool {
	return slices.ContainsFunc(g, func(t Term) bool { return TokenOf(e.Get(t.Path)) == t.Token })
}

func (c code) guards() []Guard {
	if c.path != nil {
		return c.isAmong(boolean(true))
	}
	return c.implies
}

// isAmong returns the guard of a field that equals one of some constants. A time
// equals many texts and numbers, so it gives none.
func (c code) isAmong(constants ...value) []Guard {
	if c.path == nil {
		return nil
	}
	guard := make(Guard, len(constants))
	for i, v := range constants {
		if v.kind == kindTime || v.kind > kindText {
			return nil
		}
		guard[i] = Term{Path: c.path, Name: c.name, Token: v.token()}
	}
	return []Guard{guard}
}

func equalityGuards(left, right code) []Guard {
	switch {
	case right.constant != nil:
		return left.isAmong(*right.constant)
	case left.constant != nil:
		return right.isAmong(*left.constant)
	}
	return nil
}

// eitherGuards pairs the first few guards of each side, so that the index has a
// choice.
func eitherGuards(left, right []Guard) (either []Guard) {
	const mostPaired = 2
	for _, a := range left[:min(len(left), mostPaired)] {
		for _, b := range right[:min(len(right), mostPaired)] {
			either = append(either, slices.Concat(a, b))
		}
	}
	return either
}
