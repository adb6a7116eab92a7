package expr

import (
	"hash/maphash"
	"math"
	"slices"
	"time"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/event"
)

// A Guard is a test that an event must pass for a condition to hold, and that an
// index can answer: one of its terms must be met. It cannot fail.
type Guard []Term

// Term is met by an event whose value in a Probe has this Token.
type Term struct {
	Probe
	Name  string // the same for all terms with this probe, and only for them
	Token Token
}

// Probe is a field, and the way in which it is tested.
type Probe struct {
	Path *event.Path
	// AsCondition gives all but false and null the token of true. A condition that is
	// such a field is then evaluated, and fails, on a value such as "yes".
	AsCondition bool
}

// Tokens fills in the token of each event's value.
func (p Probe) Tokens(tokens []Token, events []*event.Event) {
	for i, e := range events {
		json := e.Get(p.Path)
		if p.AsCondition {
			tokens[i] = boolean(!event.IsNull(json) && json[0] != 'f').token()
		} else {
			tokens[i] = tokenOf(json)
		}
	}
}

// Token stands for a value within one process. Values that are equal, other than
// times, have the same token, and others hardly ever do.
type Token uint64

var tokenSeed = maphash.MakeSeed()

// tokenOf returns the token of a JSON value, or of nil for an absent one.
func tokenOf(json []byte) Token {
	if len(json) > 0 && json[0]-'1' < 9 {
		if n, ok := shortInteger(json); ok {
			return Token(math.Float64bits(float64(n)))
		}
		if f, ok := shortNumber(json); ok {
			return Token(math.Float64bits(f))
		}
	}
	return fromJSON(json).token()
}

// shortInteger reads digits that a float holds exactly, which is what most ids are.
func shortInteger(json []byte) (n int64, ok bool) {
	const mostDigits = 15
	for _, c := range json {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(json) <= mostDigits
}

// textToken is that of the number or the boolean that a text spells, since it equals them.
func textToken(text []byte) Token {
	if event.IsNumber(text) {
		return tokenOf(text)
	}
	if truth, ok := spelledBoolean(text); ok {
		return boolean(truth).token()
	}
	return Token(maphash.Bytes(tokenSeed, text))
}

func (v value) token() Token {
	if v.kind == kindText {
		return textToken(event.Text(v.raw))
	}
	if v.kind == kindBool {
		return integer(v.bits).token()
	}
	if !v.isNumber() {
		return ^Token(v.kind) // as a float, that is not a number
	}
	if f := v.float(); f != 0 {
		return Token(math.Float64bits(f))
	}
	return 0 // of either sign
}

// hasToken reports whether all values that equal v have its token, and comparing a
// field with it cannot fail. That is not so for a time, which has many spellings.
// A long number has one all the same, so that ids are indexed: an index passes over
// the field that holds a time, where the comparison would have failed.
func (v value) hasToken() bool {
	if v.kind == kindText {
		return !compare.Read(event.Text(v.raw), time.UTC).IsTime()
	}
	return v.kind < kindTime
}

// Guards returns tests that all hold wherever the expression is true.
func (p *Program) Guards() []Guard { return p.root.guards() }

// Admits reports whether the event passes the test.
func (g Guard) Admits(e *event.Event) bool {
	return slices.ContainsFunc(g, func(t Term) bool {
		var token [1]Token
		t.Tokens(token[:], []*event.Event{e})
		return token[0] == t.Token
	})
}

func (c code) guards() []Guard {
	if c.path != nil {
		return []Guard{{{Probe: Probe{Path: c.path, AsCondition: true}, Name: c.name + "?", Token: boolean(true).token()}}}
	}
	return c.implies
}

// isAmong returns the guard of a field that equals one of some constants.
func (c code) isAmong(constants ...value) []Guard {
	if c.path == nil {
		return nil
	}
	guard := make(Guard, len(constants))
	for i, v := range constants {
		if !v.hasToken() {
			return nil
		}
		guard[i] = Term{Probe: Probe{Path: c.path}, Name: c.name, Token: v.token()}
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
