package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"cmp"

	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/format/stream"
)

// This file refuses a header that may not be one. Setting header_line vouches for it.

var errNoHeader = errors.New("this line looks like a row, not a header; set columns to name the columns of a file that has none, or header_line if this is one")

// checkHeader returns why the first row of c cannot be taken as the header, or nil.
func (s *sniffer) checkHeader(c candidate) error {
	header := c.rows[0]
	text := s.text[header.start:header.end]
	if err := cmp.Or(header.err, stream.CheckUTF8(text)); err != nil {
		return fmt.Errorf("in the header, %w", err)
	}
	if slices.Contains(text, 0) && s.settings.Encoding == "" {
		return errors.New("the header has a zero byte; " + stream.EncodingAdvice)
	}
	if s.settings.HeaderLine != 0 {
		return nil
	}
	return s.checkLooks(c)
}

// checkLooks refuses a header that looks like something else.
func (s *sniffer) checkLooks(c candidate) error {
	names := c.rows[0]
	rows := slices.DeleteFunc(slices.Clone(c.rows[1:]), func(row sampleRow) bool {
		return row.err != nil || len(row.cells) < filledWidth(names.cells)
	})
	isCaption := c.width() > 2 && filledWidth(names.cells) == 1
	switch {
	case isCaption && len(rows) > 0 && countFilled(rows[0].cells) > 2:
		return errors.New("this looks like a title, not a header; set header_line to the line that names the columns")
	case c.ambiguous:
		return errors.New("this could be the header under a title, or that of a summary under the rows; set header_line to the line that names the columns")
	case s.countUsedNames(names) == 0 && looksLikeValues(names.cells, rows):
		return errNoHeader
	case namesGroups(names.cells, rows):
		return fmt.Errorf("the header seems to have two rows; set header_line: %d to take the names from the second, or header_line: %d if that one is data",
			s.lineOf(rows[0]), s.lineOf(names))
	case startWithUnits(rows):
		return fmt.Errorf("the row under this header seems to hold units; set columns and header_line: %d to leave it out, or header_line: %d if it is data",
			s.lineOf(rows[0]), s.lineOf(names))
	}
	return s.checkRepeats(names.cells, rows)
}

// shape is what a cell looks like, as far as that tells a name from a value.
type shape uint8

const (
	nameShape shape = iota
	gapShape
	yearShape
	numberShape
	digitsShape // a date, a time or an IP address
	truthShape
	emailShape
)

func shapeOf(c cell) shape {
	text := bytes.TrimSpace(c.text)
	isLetter := func(c rune) bool { return unicode.IsLetter(c) && c != 'T' && c != 'Z' } // those are in timestamps
	year, _ := strconv.Atoi(string(text))                                                // 0 is no year
	switch {
	case columns.IsMissing(text):
		return gapShape
	case columns.IsTrueOrFalse(text):
		return truthShape
	case bytes.IndexByte(text, '@') > 0 && bytes.Contains(text, []byte(".")):
		return emailShape
	case !isFigure(cell{text: text}) || bytes.ContainsFunc(text, isLetter):
		return nameShape
	case 1900 <= year && year <= 2100:
		return yearShape
	case columns.NotationOf(text) != columns.NotNumber || columns.CountDigits(text) == len(text):
		return numberShape
	}
	return digitsShape
}

// commonShape returns the shape of most filled cells of a column, or gapShape.
func commonShape(rows []sampleRow, column int) shape {
	var counts [emailShape + 1]int
	for _, row := range rows {
		counts[shapeOf(cellAt(row, column))]++
	}
	counts[gapShape] = 0
	highest := slices.Max(counts[:])
	if highest == 0 {
		return gapShape
	}
	return shape(slices.Index(counts[:], highest))
}

// looksLikeValues reports whether more cells of a line are like the values below them than
// stand as names over values. The years, dates or months that head a wide table are not.
func looksLikeValues(cells []cell, rows []sampleRow) bool {
	if areNumbered(cells) {
		return false
	}
	values, names := 0, 0
	for i, c := range cells {
		above := shapeOf(c)
		below := commonShape(rows, i)
		switch {
		case above == gapShape:
		case above == nameShape:
			if below != nameShape && below != gapShape {
				names++
			}
		case above == below, above == numberShape && (below == yearShape || below == gapShape):
			values++
		}
	}
	return values > names
}

// areNumbered reports whether columns are called 0, 1, 2, as pandas does, or 1, 2, 3 after a first name.
func areNumbered(cells []cell) bool {
	first, minColumns := 0, 2
	if len(cells) > 1 && !isFigure(cells[0]) {
		cells, minColumns = cells[1:], 3
		first, _ = strconv.Atoi(cells[0].String()) // what is no number is not 0 either
	}
	for i, c := range cells {
		if c.String() != strconv.Itoa(first+i) {
			return false
		}
	}
	return len(cells) >= minColumns
}

// namesGroups reports whether a header leaves a column unnamed or repeats a name, and the first row has names for all.
func namesGroups(names []cell, rows []sampleRow) bool {
	if len(rows) < 2 || !rows[0].couldBeNames() {
		return false
	}
	grouped, overFigures := false, false
	for i, c := range rows[0].cells[:filledWidth(rows[0].cells)] {
		if i > 0 && i < len(names) && len(c.text) > 0 {
			grouped = grouped || len(names[i].text) == 0 || bytes.Equal(names[i].text, names[i-1].text)
		}
		overFigures = overFigures || !columns.IsMissing(c.text) && isOverFigures(rows[1:], i)
	}
	return grouped && overFigures
}

// startWithUnits reports whether the first row has nothing but a few short words over columns of figures.
func startWithUnits(rows []sampleRow) bool {
	const longestUnit = 6
	if len(rows) < 3 {
		return false
	}
	cells := rows[0].cells
	for i, c := range cells {
		isUnit := !columns.IsMissing(c.text) && !isFigure(c) && utf8.RuneCount(c.text) <= longestUnit
		if len(c.text) > 0 && (!isUnit || !isOverFigures(rows[1:], i)) {
			return false
		}
	}
	return countFilled(cells) > 0 && countFilled(cells) < filledWidth(rows[1].cells)
}

// checkRepeats refuses a name that the pipeline uses and that two different columns have,
// unless it uses the second one's too.
func (s *sniffer) checkRepeats(names []cell, rows []sampleRow) error {
	first := map[string]int{}
	for i, c := range names {
		name := string(bytes.TrimSpace(c.text))
		earlier, repeated := first[name]
		if !repeated {
			first[name] = i
			continue
		}
		differs := func(row sampleRow) bool { return !bytes.Equal(cellAt(row, i).text, cellAt(row, earlier).text) }
		if s.usedNames[folded(name)] && !s.usedNames[folded(name+"_2")] && slices.ContainsFunc(rows, differs) {
			return fmt.Errorf("columns %d and %d are both called %q; set header_line to say that the first is meant, and the other is then %q",
				earlier+1, i+1, name, name+"_2")
		}
	}
	return nil
}
