package csv

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/format/stream"
)

// This file finds a row of totals, which would double every sum if it were read.

var errTotals = errors.New("this looks like a row of totals; set totals: skip to leave it out, or totals: keep if it is data")

var totalsLabels = []string{
	"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "total général", "total general",
	"totale", "totaal", "totalt", "summa", "suma", "somme", "razem", "celkem", "итого", "всего", "合计", "总计", "合計", "総計", "합계",
}

// rowID is a row's offset and checksum, so that another row that is put in its place does not pass for it.
type rowID struct {
	At  int64  `json:"at"`
	Sum uint32 `json:"sum"`
}

func idOf(at int64, row []byte) *rowID {
	return &rowID{at, crc32.ChecksumIEEE(bytes.TrimSpace(row))}
}

func (id *rowID) is(at int64, row []byte) bool {
	return id != nil && id.At == at && *id == *idOf(at, row)
}

func firstFilled(cells []cell) int {
	return slices.IndexFunc(cells, func(c cell) bool { return len(c.text) > 0 })
}

func isTotalsLabel(text []byte) bool {
	return columns.IsAmongFolded(bytes.Trim(text, " :"), totalsLabels)
}

// hasTotalsLabel reports whether a row starts with "Total" where others have a
// number, or with "Subtotal" anywhere. That gives it away wherever it stands.
func (d *decoder) hasTotalsLabel(cells []cell) bool {
	i := firstFilled(cells)
	switch {
	case i < 0 || i >= len(d.columns):
		return false
	case d.columns[i].read == readNumber:
		return !isFigure(cells[i]) && isTotalsLabel(cells[i].text)
	}
	return len(cells[i].text) == len(subtotal) && bytes.EqualFold(cells[i].text, []byte(subtotal)) && hasTotalsShape(cells)
}

const subtotal = "subtotal"

// hasTotalsShape reports whether a row is a label such as "Total", and else only figures.
func hasTotalsShape(cells []cell) bool {
	i := firstFilled(cells)
	isWord := func(c cell) bool { return len(c.text) > 0 && !bytes.ContainsAny(c.text, "0123456789") }
	return countFilled(cells) > 1 && isTotalsLabel(cells[i].text) && !slices.ContainsFunc(cells[i+1:], isWord)
}

// lastRow returns the last line of data that is not blank, as a row that fits, or no cells.
func (h *Header) lastRow(data []byte) (cells []cell, start, end int) {
	filled := bytes.TrimRight(data, h.blanks())
	start = bytes.LastIndexByte(filled, h.EOL) + 1
	cells, end, err := h.row(nil, data, start)
	if err != nil || countFilled(cells) == 0 || !h.fits(cells) {
		return nil, 0, 0
	}
	return cells, start, end
}

// blanks returns what the empty rows at the end of a text are made of.
func (h *Header) blanks() string { return " \t\r\n" + string(rune(h.Delimiter)) }

// findTotals checks the last row against the sums of the others, if the text ends soon enough.
// It is called with all rows unread.
func (h *Header) findTotals(in *stream.Input) {
	const maxBytes = 1 << 20
	text, end := in.Peek(maxBytes)
	h.Summed = errors.Is(end, io.EOF)
	if !stream.IsEnd(end) {
		return
	}
	last, start, stop := h.lastRow(text)
	const maxNotes = 5 // such as "Exported on …", below the table
	for notes := 0; notes < maxNotes && h.MinCells > 1 && isNote(last); notes++ {
		last, start, stop = h.lastRow(text[:start])
	}
	if last == nil || isFigure(last[0]) {
		return
	}
	if h.sumUp(text[:start]).areIn(last) {
		h.Totals = idOf(in.Position().Offset+int64(start), text[start:stop])
	}
}

func isNote(row []cell) bool { return countFilled(row) == 1 && !isFigure(row[firstFilled(row)]) }

// totalsAtEnd goes by the shape alone of a chunk's last row, if nothing follows it.
// Where more may come, the row must have an empty cell too.
func (h *Header) totalsAtEnd(in *stream.Input, at int64, chunk []byte) *rowID {
	last, start, stop := h.lastRow(chunk)
	if !hasTotalsShape(last) {
		return nil
	}
	const maxBlankBytes = 64 << 10
	rest, end := in.Peek(maxBlankBytes)
	ended := errors.Is(end, io.EOF) || stream.IsEnd(end) && countFilled(last) < h.MinCells
	if !ended || len(bytes.Trim(rest, h.blanks())) > 0 {
		return nil
	}
	return idOf(at+int64(start), chunk[start:stop])
}

// sums is the arithmetic of some rows.
type sums struct {
	rows    int
	columns []columnSum
}

type columnSum struct {
	filled, numbers int
	byMark          [len(decimalMarks)]float64
}

const decimalMarks = ".,"

func valueOf(c cell, decimal byte) (value float64, ok bool) {
	var tidied, room [64]byte
	number, _ := columns.AppendNumber(room[:0], columns.AppendPrice(tidied[:0], c.text), decimal)
	if len(number) == 0 {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(number), 64)
	return value, err == nil
}

func (h *Header) sumUp(text []byte) sums {
	s := sums{columns: make([]columnSum, h.MaxCells)}
	var cells []cell
	for i := 0; i < len(text); {
		var err error
		cells, i, err = h.row(cells[:0], text, i)
		if err != nil || isBlank(cells) || !h.fits(cells) {
			continue
		}
		s.rows++
		for k, c := range cells {
			s.columns[k].add(c)
		}
	}
	return s
}

func (s *columnSum) add(c cell) {
	if len(c.text) == 0 {
		return
	}
	s.filled++
	if isFigure(c) {
		s.numbers++
	}
	for i := range s.byMark {
		value, _ := valueOf(c, decimalMarks[i])
		s.byMark[i] += value
	}
}

// equals allows for a cent, and for a share of the sum.
func (s *columnSum) equals(c cell, share float64) bool {
	const cent = 0.011
	for i, sum := range s.byMark {
		if value, ok := valueOf(c, decimalMarks[i]); ok && value != 0 && math.Abs(value-sum) < max(cent, share*math.Abs(sum)) {
			return true
		}
	}
	return false
}

// areIn reports whether a row holds the totals. The less its label says, the more
// its numbers must: a firm may be called Total, and 30 may follow 10 and 20 by chance.
func (s sums) areIn(row []cell) bool {
	label := row[firstFilled(row)].text
	share := 0.0
	if isTotalsLabel(label) {
		share = 0.001 // a spreadsheet sums its cells before it rounds them
	}
	matched := 0
	figures := 0
	hasHole := false
	for i, c := range row {
		if s.columns[i].equals(c, share) {
			matched++
		}
		if isFigure(c) {
			figures++
		}
		hasHole = hasHole || len(c.text) == 0 && s.columns[i].filled == s.rows
	}
	firstWord, _, _ := strings.Cut(string(label), " ")
	first := s.columns[0]
	lacksID := len(row[0].text) == 0 && first.filled == s.rows || first.numbers == s.rows
	switch {
	case s.rows == 0:
		return false
	case isTotalsLabel(label):
		return matched > 0 || hasHole && hasTotalsShape(row)
	case isTotalsLabel([]byte(firstWord)):
		return matched > 0 && s.rows > 1
	}
	return lacksID && (s.rows > 1 && matched > 1 || s.rows > 2 && matched == 1 && figures == 1)
}
