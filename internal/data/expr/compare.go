package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"example.com/garnish/internal/data/compare"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// Values compare by what they spell: text beside a number, a boolean or a time is
// read as one. Guards and Conditions are shortcuts, and must agree with this file.

// equal takes values that cannot be compared to be different. It fails only on a
// time beside a text or a number that may or may not be the same time.
func (r *run) equal(a, b value) bool {
	if a.kind == kindText && b.kind == kindText {
		return r.equalTexts(a, b)
	}
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case a.isNumber() && b.isNumber():
		return compareNumbers(a, b) == 0
	case b.kind == kindText:
		return r.equalsText(a, b)
	case a.kind == kindBool && b.isNumber():
		return compareNumbers(integer(a.bits), b) == 0
	case b.kind == kindTime && a.isNumber() && a.kind != kindDuration:
		t, err := r.asTime(a)
		return err == nil && t.time().Equal(b.time())
	case a.kind != b.kind:
		return false
	case a.kind == kindArray:
		return r.spend(len(a.raw)+len(b.raw)) && slices.EqualFunc(r.elements(a), r.elements(b), r.equal)
	case a.kind == kindObject:
		return r.within(a, b) && r.within(b, a)
	}
	return a.bits == b.bits && a.nano == b.nano
}

// equalsText compares a text with a value of a lesser kind.
func (r *run) equalsText(v, text value) bool {
	switch v.kind {
	case kindNull:
		return false
	case kindBool:
		truth, ok := spelledBoolean(r.text(text))
		return ok && truth == (v.bits != 0)
	case kindTime:
		t, err := r.asTime(text)
		if err != nil && r.read(text).Kind == compare.Unplaced {
			r.fail(err)
		}
		return err == nil && t.time().Equal(v.time())
	}
	if number := spelledNumber(text); number.isNumber() {
		return compareNumbers(v, number) == 0
	}
	if v.couldBeTime() && r.read(text).IsTime() {
		r.failf("cannot compare the number %.40s with the time %.60s; say what the number counts, as in date(x, 'unix') or date(x, '%%Y%%m%%d')", r.json(v), text.raw)
	}
	return false
}

// couldBeTime reports whether v is a number as long as 20240131, or as an epoch time.
func (v value) couldBeTime() bool {
	const leastEightDigits = 10_000_000
	return v.isNumber() && v.float() >= leastEightDigits
}

// equalTexts goes by spelling, as keys do, so "3.1" is not "3.10". Times are the exception.
func (r *run) equalTexts(a, b value) bool {
	escaped := hasEscape(a.raw) || hasEscape(b.raw)
	if bytes.Equal(a.raw, b.raw) || escaped && bytes.Equal(r.text(a), r.text(b)) {
		return true
	}
	if !eventtime.CouldBeTime(b.raw) {
		return false
	}
	y := r.read(b)
	if !y.IsTime() {
		return false
	}
	x := r.read(a)
	if !x.IsTime() || x.Kind != compare.Time && y.Kind != compare.Time {
		return false
	}
	return r.orderable(a, x) && r.orderable(b, y) && compare.Order(x, y) == 0
}

// spelledBoolean knows the ways in which databases and spreadsheets write a boolean, in any case.
func spelledBoolean(text []byte) (truth, ok bool) {
	if len(text) == 0 || len(text) > len("false") {
		return false, false
	}
	var word string
	switch text[0] {
	case '1', '0':
		return text[0] == '1', len(text) == 1
	case 't', 'T':
		word, truth = "true", true
	case 'y', 'Y':
		word, truth = "yes", true
	case 'f', 'F':
		word = "false"
	case 'n', 'N':
		word = "no"
	default:
		return false, false
	}
	return truth, len(text) == 1 || bytes.EqualFold(text, []byte(word))
}

// within reports whether object b has every member of object a.
func (r *run) within(a, b value) bool {
	if bytes.Equal(a.raw, b.raw) {
		return true
	}
	for name, member := range event.Members(a.raw) {
		other := event.Member(b.raw, string(event.Text(name)))
		if !r.spend(len(b.raw)) || other == nil || !r.equal(fromJSON(member), fromJSON(other)) {
			return false
		}
	}
	return true
}

// compare orders two values as -1, 0 or 1. It is not ok for null, for a gap beside
// a number, nor for empty text beside a time. What has no order fails the run.
func (r *run) compare(a, b value) (order int, ok bool) {
	switch {
	case a.isNumber() && b.isNumber():
		return compareNumbers(a, b), true
	case !neitherNull(a, b):
		return 0, false
	case a.kind == kindText && b.kind == kindText:
		return r.compareTexts(a, b)
	case a.kind == kindTime || b.kind == kindTime:
		if isEmptyText(a) || isEmptyText(b) {
			return 0, false
		}
		return r.time(a).Compare(r.time(b)), true
	case a.kind == kindBool && b.kind == kindBool:
		return cmp.Compare(a.bits, b.bits), true
	}
	x := spelledNumber(a)
	y := spelledNumber(b)
	if x.isNumber() && y.isNumber() {
		return compareNumbers(x, y), true
	}
	if neitherNull(x, y) {
		r.failf("cannot order %s and %s%s", a.kind, b.kind, wordHint(x, y))
	}
	return 0, false
}

// compareTexts goes by bytes where the texts differ in kind and that makes sense: a
// date may be held against "2024-03", and a code such as "10115" against "SW1A".
func (r *run) compareTexts(a, b value) (order int, ok bool) {
	x := r.read(a)
	y := r.read(b)
	if !r.orderable(a, x) || !r.orderable(b, y) {
		return 0, false
	}
	var byBytes bool
	switch {
	case x.Kind == y.Kind:
		return compare.Order(x, y), true
	case x.Kind == compare.Time || y.Kind == compare.Time:
		if isEmptyText(a) || isEmptyText(b) {
			return 0, false
		}
		byBytes = yearFirst.Match(a.raw) && yearFirst.Match(b.raw)
	case isMissing(a) || isMissing(b):
		return 0, false
	default:
		byBytes = !isWordBesideAmount(a, b) && !isWordBesideAmount(b, a)
	}
	if !byBytes {
		r.failf("cannot order %.40s and %.40s, since only one is a time or an amount", a.raw, b.raw)
	}
	return bytes.Compare(r.text(a), r.text(b)), byBytes
}

func isEmptyText(v value) bool { return v.kind == kindText && len(v.raw) == len(`""`) }

var yearFirst = regexp.MustCompile(`^"\d{4}["/-]`)

// isWordBesideAmount tells "pending" and "99.50" from the versions "1.2.3" and "1.2".
func isWordBesideAmount(word, amount value) bool {
	startsWithDigit := word.raw[1]-'0' <= 9
	return !startsWithDigit && !spellsFraction(word) && spellsFraction(amount)
}

// sortOrder is compare as a total order, in which texts of different kinds stay apart.
func (r *run) sortOrder(a, b value) int {
	if a.kind != kindText || b.kind != kindText {
		order, _ := r.compare(a, b)
		return order
	}
	x := r.read(a)
	y := r.read(b)
	if !r.orderable(a, x) || !r.orderable(b, y) {
		return 0
	}
	return compare.Order(x, y)
}

// extreme returns the greatest of some values if sign is 1, and the least if it is -1.
// A stray word fails the run, and an empty text never wins against a time.
func (r *run) extreme(values []value, sign int) value {
	best := values[0]
	for _, v := range values[1:] {
		_, ordered := r.compare(v, best)
		if ordered && r.sortOrder(v, best) == sign || !ordered && isEmptyText(best) {
			best = v
		}
	}
	return best
}

func (r *run) read(text value) compare.Text { return compare.Read(r.text(text), r.zones.Of(true)) }

// orderable fails the run on a text whose place in the order cannot be told.
func (r *run) orderable(text value, spelled compare.Text) bool {
	err := spelled.Doubt()
	if err != nil {
		r.failf("cannot compare %.60s: %w", text.raw, err)
	}
	return err == nil
}

// compareNumbers is exact. A float is the shortest decimal that reads back as it.
func compareNumbers(a, b value) int {
	switch {
	case a.kind == kindInt && b.kind == kindInt:
		return cmp.Compare(a.bits, b.bits)
	case a.kind.isShort() && b.kind.isShort():
		return a.short().Cmp(b.short())
	}
	if order := cmp.Compare(a.float(), b.float()); order != 0 {
		return order
	}
	var x, y [48]byte
	return event.CompareNumbers(a.appendJSON(x[:0]), b.appendJSON(y[:0]))
}

// wordHint names the text that stands where a number is needed.
func wordHint(a, b value) string {
	for _, v := range [...]value{a, b} {
		if v.kind == kindText {
			return fmt.Sprintf("; %.40s is not a plain number", v.raw)
		}
	}
	return ""
}
