package csv

import (
	"bytes"

	"example.com/garnish/internal/event"
)

// evidence is what the cells of one column have shown.
type evidence struct {
	declared                     kind          // its type, if that is set
	filled                       bool          // some cell is not empty
	notPlain, notPoint, notComma bool          // some cell is not a number of this style
	hasPoint, hasComma           bool          // some number has this mark
	example                      sighting      // the first cell that is not a plain number
	pointed                      sighting      // the first plain number with a point
	untidy                       sighting      // the first that is a number only if declared one, such as (5)
	numbers, strays              int           // how many cells are numbers of some style, and how many other words
	gaps                         bool          // some cell is a word for no number that is not taken for null, such as #N/A
	booleans                     bool          // some cell is a workbook's true or false, which does not count as filled
	dates                        *dateEvidence // only of a time column with no time_format

	scratch []byte
}

// sighting is a cell and its file.
type sighting struct{ text, origin string }

func (s *sighting) keepFirst(text []byte, origin string) {
	if s.text == "" {
		s.text, s.origin = string(text), origin
	}
}

// mostStrays is how many words in a column of numbers look like an accident,
// such as a row of totals or units.
const mostStrays = 2

// isClosed reports whether further cells have nothing to tell.
func (e *evidence) isClosed() bool { return e.strays > mostStrays }

func (e *evidence) isText() bool { return e.notPoint && e.notComma }

// needsPoint reports whether the column has numbers only if their decimal mark is a point.
func (e *evidence) needsPoint() bool { return !e.isText() && e.notComma && e.hasPoint }

func (e *evidence) needsComma() bool { return !e.isText() && e.notPoint && e.hasComma }

func (e *evidence) weigh(text []byte, origin string) {
	if e.filled = true; isMissing(text) {
		return
	}
	var room [64]byte
	if e.declared == kindNumber {
		text = appendTidied(room[:0], text)
	}
	plain, hasPoint := event.IsNumber(text), bytes.IndexByte(text, '.') >= 0
	point := plain || e.fits(text, '.')
	comma := plain && (!hasPoint || e.notComma) || e.fits(text, ',')
	switch {
	case point || comma:
		e.numbers++
	case e.declared == kindNumber:
		return // it stays text, and says nothing about the marks of the others
	case countDigits(text) == len(text):
		e.strays = mostStrays + 1 // a leading zero marks a column of codes
	case isGap(bytes.TrimSpace(text)):
		e.gaps = true
	case isUntidy(text):
		e.numbers++
		e.untidy.keepFirst(text, origin)
	default:
		e.strays++
	}
	if !plain {
		e.notPlain = true
		e.example.keepFirst(text, origin)
	} else if hasPoint {
		e.pointed.keepFirst(text, origin)
	}
	e.notPoint, e.notComma = e.notPoint || !point, e.notComma || !comma
	e.hasPoint, e.hasComma = e.hasPoint || hasPoint, e.hasComma || !plain && bytes.IndexByte(text, ',') >= 0
}

func (e *evidence) fits(text []byte, decimal byte) (ok bool) {
	e.scratch, ok = appendMarked(e.scratch[:0], text, decimal)
	return ok
}

// isUntidy leaves out what is more likely a code or a telephone number.
func isUntidy(text []byte) bool {
	if text[0] == '0' || text[0] == '+' && !bytes.ContainsAny(text, ".,") {
		return false
	}
	var room [64]byte
	return hasMarks(appendTidied(room[:0], text))
}

func (e *evidence) kind(decimal string) kind {
	switch {
	case e.booleans && !e.filled:
		return kindBoolean
	case e.booleans || e.isText() || e.isClosed():
		return kindText
	case !e.filled:
		return kindEmpty
	case e.numbers == 0:
		return kindMissing
	case decimal == "," && !e.notComma:
		return kindComma
	case decimal == "." && !e.notPoint:
		return kindPoint
	case !e.notPlain:
		return kindNumber
	case decimal == "" && e.needsPoint():
		return kindPoint
	}
	return kindMarked
}
