package xlsx

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

// epoch is the day, counted from 1970, that a workbook calls 0.
type epoch int64

const (
	epoch1900 epoch = -25569
	epoch1904 epoch = -24107
)

// style is what a cell's format says about the meaning of its number.
type style struct {
	date, clock bool
	elapsed     bool // hours go past 24
	digits      int  // how far a whole number is filled with zeros
}

func (w *workbook) loadStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := w.decode(part, &styles); err != nil {
		return err
	}
	custom := map[int]style{}
	for _, f := range styles.Custom {
		custom[f.ID] = styleOf(f.Code)
	}
	w.styles = make([]style, len(styles.Cells))
	for i, f := range styles.Cells {
		var ok bool
		w.styles[i], ok = custom[f.ID]
		if !ok {
			w.styles[i] = builtIn(f.ID)
		}
	}
	return nil
}

// builtIn knows the formats of ECMA-376, 18.8.30, with those for Asian languages.
func builtIn(id int) style {
	within := func(from, to int) bool { return from <= id && id <= to }
	return style{
		date:    within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 22) || within(32, 35) || within(45, 47) || within(75, 80),
		elapsed: id == 46 || id == 79,
	}
}

var (
	decoration   = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsedUnits = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func styleOf(code string) style {
	const maxDigits = 64
	code = strings.ToLower(code)
	if len(code) <= maxDigits && strings.Trim(code, "0") == "" {
		return style{digits: len(code)}
	}
	if elapsedUnits.MatchString(code) {
		return style{clock: true, elapsed: true}
	}
	code = decoration.ReplaceAllString(code, "")
	clock := strings.ContainsAny(code, "hs")
	return style{clock: clock, date: strings.ContainsAny(code, "dy") || !clock && strings.Contains(code, "m")}
}

// appendNumber appends a cell's number as what it stands for.
func (s style) appendNumber(dst, text []byte, from epoch) (_ []byte, ok bool) {
	const lastDay = 2_958_465 // the end of the year 9999
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return dst, false
	}
	if (s.date || s.clock) && math.Abs(number) <= lastDay {
		start := len(dst)
		dst = s.appendTime(dst, number, from)
		return append(dst[:start], dst[start+1:len(dst)-1]...), true // without JSON's quotes
	}
	if !event.IsNumber(text) || bytes.ContainsAny(text, ".eE") {
		text = logical.AppendFloat(nil, number, 64) // Excel writes 1.1 as 1.1000000000000001
	}
	if len(text) < s.digits && !bytes.ContainsAny(text, "-.e") {
		dst = append(dst, strings.Repeat("0", s.digits-len(text))...)
	}
	return append(dst, text...), true
}

func (s style) appendTime(dst []byte, days float64, from epoch) []byte {
	const (
		perDay     = int64(24 * time.Hour / time.Millisecond)
		phantomDay = 60 // Excel has a 29 February 1900
	)
	millis := int64(math.Round(days * float64(perDay)))
	if s.elapsed || !s.date && millis < perDay {
		return logical.Clock(time.Millisecond).Append(dst, millis)
	}
	if from == epoch1900 && 0 < days && days < phantomDay {
		from++
	}
	millis += int64(from) * perDay
	if !s.clock && millis%perDay == 0 {
		return logical.Date().Append(dst, millis/perDay)
	}
	return logical.Local(time.Millisecond).Append(dst, millis)
}
