package csv

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"example.com/garnish/internal/data/event"
)

// Encoder writes JSON objects as rows. It is safe for concurrent use.
type Encoder struct {
	// KeepFormulas leaves out the apostrophe before text that a spreadsheet would run.
	KeepFormulas bool

	columns   []string
	slots     []int            // the slot of each column; repeated columns share one
	paths     map[string]route // every column, and every path that leads to one
	delimiter byte
	rows      sync.Pool // of *row
}

type route struct {
	slot   int // or noSlot
	deeper bool
}

const noSlot = -1

// row is the memory for encoding one object.
type row struct {
	values [][]byte
	path   []byte
	text   []byte

	lost    bool
	leftOut string // outlives the object, since the next one tends to leave out the same
}

// NewEncoder returns an encoder whose columns are dotted paths. A delimiter of
// 0 is a comma.
func NewEncoder(columns []string, delimiter byte) *Encoder {
	if delimiter == 0 {
		delimiter = ','
	}
	e := &Encoder{columns: columns, paths: map[string]route{}, delimiter: delimiter}
	for i, name := range columns {
		if _, repeated := e.paths[name]; !repeated {
			e.paths[name] = route{slot: i}
		}
		e.slots = append(e.slots, e.paths[name].slot)
	}
	for _, name := range columns {
		for i := range len(name) {
			if name[i] != '.' {
				continue
			}
			r, known := e.paths[name[:i]]
			if !known {
				r.slot = noSlot
			}
			e.paths[name[:i]] = route{slot: r.slot, deeper: true}
		}
	}
	e.rows.New = func() any { return &row{values: make([][]byte, len(columns))} }
	return e
}

// AppendHeader appends the line that names the columns.
func (e *Encoder) AppendHeader(dst []byte) []byte {
	for i, name := range e.columns {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		dst = e.appendCell(dst, []byte(name), e.guards([]byte(name)))
	}
	return append(dst, '\n')
}

// Append appends the line for a valid JSON object. leftOut names the first
// field that is not null and that no column takes.
func (e *Encoder) Append(dst, object []byte) (out []byte, leftOut string) {
	r := e.rows.Get().(*row)
	r.path, r.lost = r.path[:0], false
	e.placeMembers(r, object, false)
	start := len(dst)
	for i, slot := range e.slots {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		value := r.values[slot]
		switch {
		case value == nil:
		case value[0] == '"':
			text := r.unquote(value)
			dst = e.appendCell(dst, text, e.guards(text))
		default:
			dst = e.appendCell(dst, value, false)
		}
	}
	if len(dst) == start {
		dst = append(dst, `""`...) // readers skip a blank line
	}
	if r.lost {
		leftOut = r.leftOut
	}
	clear(r.values)
	e.rows.Put(r)
	return append(dst, '\n'), leftOut
}

func (r *row) unquote(value []byte) []byte {
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	r.text = event.AppendText(r.text[:0], value)
	return r.text
}

// placeMembers places what an object or an array holds. r.path is empty or ends
// in a dot. If taken, a column has all of it already.
func (e *Encoder) placeMembers(r *row, outer []byte, taken bool) {
	prefix := len(r.path)
	index := int64(0)
	for name, value := range event.Members(outer) {
		r.path = event.AppendText(r.path[:prefix], name)
		e.place(r, value, taken)
	}
	for value := range event.Elements(outer) {
		r.path = strconv.AppendInt(r.path[:prefix], index, 10)
		e.place(r, value, taken)
		index++
	}
}

func (e *Encoder) place(r *row, value []byte, taken bool) {
	if event.IsNull(value) {
		return
	}
	to, known := e.paths[string(r.path)]
	if known && to.slot != noSlot {
		if earlier := r.values[to.slot]; earlier != nil && !bytes.Equal(earlier, value) {
			r.lose() // two fields have this path
		}
		r.values[to.slot], taken = value, true
	}
	switch {
	case to.deeper && (value[0] == '{' || value[0] == '['), value[0] == '{' && len(value) > len("{}") && !taken && !r.lost:
		r.path = append(r.path, '.')
		e.placeMembers(r, value, taken)
	case !taken:
		r.lose()
	}
}

func (r *row) lose() {
	if r.lost {
		return
	}
	r.lost = true
	if len(r.path) == 0 {
		r.leftOut = `""`
	} else if r.leftOut != string(r.path) {
		r.leftOut = string(r.path)
	}
}

// appendCell appends text, in quotes if it needs them, and with guard after the
// apostrophe that tells a spreadsheet not to run it.
func (e *Encoder) appendCell(dst, text []byte, guard bool) []byte {
	quoted := len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' '
	for _, c := range text {
		if c == e.delimiter || c <= '"' && (c == '"' || c == '\n' || c == '\r') {
			quoted = true
			break
		}
	}
	if quoted {
		dst = append(dst, '"')
	}
	if guard {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, text...)
	}
	for _, c := range text {
		dst = append(dst, c)
		if c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

func (e *Encoder) guards(text []byte) bool { return isFormula(text) && !e.KeepFormulas }

// Unguard returns a cell without the apostrophe that an Encoder put before it.
func Unguard(cell string) string {
	if text, quoted := strings.CutPrefix(cell, "'"); quoted && isFormula([]byte(text)) {
		return text
	}
	return cell
}

// isFormula reports whether a spreadsheet would run text. It reads a sign and a
// number, such as +12025550100 or -12.50, as that number.
func isFormula(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '+', '-':
		return !isUnsignedNumber(text[1:])
	case '=', '@', '\t', '\r':
		return true
	}
	return false
}

// isUnsignedNumber takes digits with either decimal mark, thousands marks and an exponent.
func isUnsignedNumber(text []byte) bool {
	const digits = "0123456789"
	exponent := bytes.TrimLeft(text, digits+".,")
	if !bytes.ContainsAny(text[:len(text)-len(exponent)], digits) {
		return false
	}
	if len(exponent) == 0 {
		return true
	}
	if len(exponent) == 1 || exponent[0] != 'e' && exponent[0] != 'E' {
		return false
	}
	power := exponent[1:]
	if power[0] == '+' || power[0] == '-' {
		power = power[1:]
	}
	return len(power) > 0 && len(bytes.TrimLeft(power, digits)) == 0
}
