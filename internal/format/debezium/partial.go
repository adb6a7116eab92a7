package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// unavailable stands for a large value that an update did not change, and that
// the database therefore left out of its log.
const unavailable = "__debezium_unavailable_value"

// Placeholder is that as a JSON value, which Complete replaces in a column of any type.
const Placeholder = `"` + unavailable + `"`

// placeholderTexts are the forms that it takes in text, bytes, hstore and uuid columns.
var placeholderTexts = []string{
	unavailable,
	base64.StdEncoding.EncodeToString([]byte(unavailable)),
	hex.EncodeToString([]byte(unavailable)),
	`{"` + unavailable + `":"` + unavailable + `"}`,
	"b68a35a7-17ad-35b3-af2a-ae46edb4545a", // the name-based UUID of its bytes
}

// Complete returns row with each placeholder replaced by that column of the old
// row, or by null if old is nil or lacks the column.
func Complete(row, old []byte, arena *event.Arena) []byte {
	built := append(arena.Tail(), '{')
	for name, value := range event.Members(row) {
		if IsPlaceholder(value) {
			value = event.Member(old, string(event.Text(name)))
			if value == nil || IsPlaceholder(value) {
				value = event.Null
			}
		}
		built = event.AppendMember(built, name, value)
	}
	return arena.Keep(append(built, '}'))
}

func hasPlaceholder(row []byte) bool {
	for _, value := range event.Members(row) {
		if IsPlaceholder(value) {
			return true
		}
	}
	return false
}

// IsPlaceholder reports whether a column's whole value is the placeholder.
func IsPlaceholder(value []byte) bool {
	if len(value) < len(unavailable) {
		return false
	}
	switch value[0] {
	case '{':
		return bytes.HasPrefix(bytes.TrimSpace(value[1:]), []byte(`"`+unavailable+`"`))
	case '[':
		return isPlaceholderArray(value)
	}
	return isPlaceholderText(value)
}

func isPlaceholderText(value []byte) bool {
	const longest = 4 * len(unavailable)
	if value[0] != '"' || len(value) > longest {
		return false
	}
	var scratch [longest]byte
	text := event.AppendText(scratch[:0], value)
	return slices.ContainsFunc(placeholderTexts, func(placeholder string) bool { return string(text) == placeholder })
}

// placeholderTimes are its bytes as an array of each kind of time, as Avro's
// reader has spelt them by the time that they get here.
var placeholderTimes = func() map[string]bool {
	arrays := map[string]bool{}
	for _, t := range times {
		array := []byte{'['}
		for _, b := range []byte(unavailable) {
			array = t.Append(event.AppendComma(array), int64(b))
		}
		arrays[string(array)+"]"] = true
	}
	return arrays
}()

// isPlaceholderArray finds the placeholder as the only element or, in an array
// of numbers or times, spelled out as its bytes.
func isPlaceholderArray(array []byte) bool {
	if placeholderTimes[string(array)] {
		return true
	}
	count, text := 0, false
	for element := range event.Elements(array) {
		switch {
		case count == 0 && isPlaceholderText(element):
			text = true
		case text || count == len(unavailable) || !isNumeral(element, unavailable[count]):
			return false
		}
		count++
	}
	return text || count == len(unavailable)
}

// isNumeral allows for the zeros that a float or a decimal has after its point.
func isNumeral(value []byte, n byte) bool {
	var scratch [3]byte
	whole, fraction, _ := bytes.Cut(value, []byte("."))
	return bytes.Equal(whole, strconv.AppendUint(scratch[:0], uint64(n), 10)) && len(bytes.TrimLeft(fraction, "0")) == 0
}
