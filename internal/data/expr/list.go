package expr

import (
	"slices"

	"example.com/garnish/internal/data/compare"
)

// list is a constant array, indexed for in. The index only narrows down which
// elements run.equal is asked about.
type list struct {
	elements []value
	bytes    int
	index    map[Token][]value // nil if an element has no place in it
	hasTimes bool
	// hasLongNumbers says that comparing a time with some element fails.
	hasLongNumbers bool
}

func newList(r *run, array value) *list {
	l := &list{elements: r.elements(array), bytes: len(array.raw), index: map[Token][]value{}}
	l.hasTimes = slices.ContainsFunc(l.elements, func(v value) bool { return !v.hasToken() })
	l.hasLongNumbers = slices.ContainsFunc(l.elements, value.couldBeTime)
	for _, element := range l.elements {
		token, ok := l.tokenOf(r, element)
		if !ok {
			l.index = nil
			break
		}
		l.index[token] = append(l.index[token], element)
	}
	return l
}

// tokenOf gives all spellings of an instant one token, if the list has any times.
func (l *list) tokenOf(r *run, v value) (token Token, ok bool) {
	if v.kind != kindText {
		return v.token(), v.kind < kindTime && (!l.hasTimes || !v.couldBeTime())
	}
	if l.hasTimes || l.hasLongNumbers {
		text := r.read(v)
		if text.IsTime() {
			return Token(text.Time.Unix()), text.Kind == compare.Time && !l.hasLongNumbers
		}
	}
	return textToken(r.text(v)), true
}

func (l *list) contains(r *run, x value) bool {
	candidates := l.elements
	if token, ok := l.tokenOf(r, x); ok && l.index != nil {
		candidates = l.index[token]
	} else if !r.spend(l.bytes) {
		return false
	}
	return slices.ContainsFunc(candidates, func(element value) bool { return r.equal(x, element) })
}
