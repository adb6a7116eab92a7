package csv

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/event"
)

// evidence is what the cells of one column have shown.
type evidence struct {
	declared kind // its type, if that is set
	filled   bool // some cell is not empty
	closed   bool // it is text, whatever further cells hold

	// These count cells. A gap is in none of them.
	numbers, booleans int
	grouped           int // such as 612 345 678, which may as well be a telephone number
	signed            int // such as +49 or (5), which may as well be a prefix or a footnote
	codes, words      int

	// distinctWords counts each of the first words once, and every later one.
	distinctWords int
	firstWords    []string

	// Of the numbers, so many can be read with only one of the decimal marks.
	onlyPoint, onlyComma int
	bothMarks            bool    // some number is like 1.234,5
	pointed              example // the first like 1.250
	withComma            example // the first like 1,250 or 2,5
	priced               example // the first word, if it is like $5

	padding padding

	dates *dateEvidence // only of a time column with no time_format
}

// example is a cell and its file.
type example struct{ text, origin string }

func (s *example) keepFirst(text []byte, origin string) {
	if s.text == "" {
		s.text = string(text)
		s.origin = origin
	}
}

func (e *evidence) observe(text []byte, origin string) {
	e.filled = true
	text = bytes.TrimSpace(text)
	switch {
	case event.IsNumber(text):
		e.padding.observe(text)
		e.observePlain(text, origin)
	case isAmong(text, e.firstWords):
		e.words++
	case columns.IsMissing(text):
	case columns.IsTrueOrFalse(text):
		e.booleans++
	default:
		e.observeOther(text, origin)
	}
}

// observeOther takes a cell that is not a number as JSON would write it.
func (e *evidence) observeOther(text []byte, origin string) {
	var room [64]byte
	if e.declared == kindNumber {
		if price := columns.AppendPrice(room[:0], text); columns.NotationOf(price) != columns.NotNumber {
			e.observeNumber(price, origin)
		}
		return
	}
	tidied := columns.AppendTidied(room[:0], text)
	notation := columns.NotationOf(tidied)
	switch {
	case columns.CountDigits(text) == len(text):
		e.closed = true // a leading zero marks a column of codes
	case columns.LosesDigits(text), notation == columns.NotNumber && columns.IsCode(text):
		e.codes++
	case notation == columns.NotNumber:
		e.observeWord(text)
		if e.words == 1 && columns.NotationOf(columns.AppendPrice(room[:0], text)) != columns.NotNumber {
			e.priced.keepFirst(text, origin)
		}
	case notation == columns.EitherMark && (text[0] == '+' || text[0] == '(' || text[len(text)-1] == '-'):
		e.signed++
	case notation == columns.EitherMark && bytes.Contains(text, []byte(" ")), notation == columns.CommaMark && !bytes.Contains(text, []byte(",")):
		e.grouped++
	default:
		e.observeNumber(tidied, origin)
	}
	const enough = 100
	e.closed = e.closed || e.codes+e.distinctWords > e.numbers+e.booleans+enough
}

func (e *evidence) observeWord(text []byte) {
	const keptWords = 8
	e.words++
	e.distinctWords++
	if len(e.firstWords) < keptWords {
		e.firstWords = append(e.firstWords, string(text))
	}
}

// observePlain is a quick observeNumber for a number as JSON would write it.
func (e *evidence) observePlain(text []byte, origin string) {
	point := slices.Index(text, '.')
	switch {
	case point < 0:
		e.numbers++
	case len(text)-point != len(".250"):
		e.numbers++
		e.onlyPoint++
	default:
		e.observeNumber(text, origin)
	}
}

func (e *evidence) observeNumber(text []byte, origin string) {
	e.numbers++
	hasPoint := slices.Contains(text, '.')
	notation := columns.NotationOf(text)
	switch {
	case notation == columns.EitherMark:
	case notation == columns.PointMark:
		e.onlyPoint++
	case notation == columns.CommaMark:
		e.onlyComma++
		e.bothMarks = e.bothMarks || hasPoint
		e.withComma.keepFirst(text, origin)
	case hasPoint:
		e.pointed.keepFirst(text, origin)
	default:
		e.withComma.keepFirst(text, origin)
	}
}

// isText reports whether the column's words and codes are what it holds, rather than
// odd cells among so many values.
func (e *evidence) isText(values int) bool {
	const (
		valuesPerCode = 20
		oddCodes      = 2 // among whole numbers, more are no accident
		wordsPerValue = 4
	)
	hasFractions := e.onlyPoint+e.onlyComma > 0
	ofCodes := e.codes*valuesPerCode > values || e.codes > oddCodes && !hasFractions
	ofWords := e.distinctWords > values || e.distinctWords > 1 && e.words > values*wordsPerValue
	return e.closed || ofCodes || ofWords
}

// mark returns the decimal mark that most of a column's numbers need, or "".
func (e *evidence) mark() string {
	switch {
	case e.isText(e.numbers) || e.onlyPoint == e.onlyComma:
		return ""
	case e.onlyPoint > e.onlyComma:
		return "."
	}
	return ","
}

// kind returns what the column holds, given its decimal mark if that is known.
func (e *evidence) kind(decimal string) kind {
	numbers := e.numbers
	if numbers > 0 || decimal != "" {
		numbers += e.grouped
	}
	values := max(numbers, e.booleans)
	switch {
	case !e.filled:
		return kindEmpty
	case values == 0 && (e.closed || e.codes+e.grouped+e.signed > 0 || e.distinctWords > 1):
		return kindText
	case values == 0 && e.words > 0:
		return kindWord
	case values == 0:
		return kindMissing
	case e.isText(values):
		return kindText
	case e.booleans >= numbers:
		return kindBoolean
	}
	return numberKind(decimal)
}
