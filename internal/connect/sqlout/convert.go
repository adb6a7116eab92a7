package sqlout

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// value is what a database is given for a column.
type value struct {
	form form
	text []byte
}

type form uint8

const (
	formAbsent form = iota // the column takes its default
	formNull
	formText
	formNumber // the text is a JSON number
	formBytes
)

func (v value) isNull() bool { return v.form == formAbsent || v.form == formNull }

// class is a family of types that take values in the same way.
type class uint8

const (
	classOther   class = iota // the database reads the text as it will
	classText                 // of up to maxLength characters
	classExact                // a number of up to places decimals
	classFloat                // of so many bits
	classTime                 // a date, or a date and time, with up to places decimals of a second
	classClock                // a time of day, likewise
	classJSON                 // any value, as JSON
	classBytes                // base64, as sources give them
	classHex                  // the same, as PostgreSQL spells them
	classArray                // PostgreSQL's, of element
	classDynamic              // SQLite's, which takes a value as it is
)

// anyPlaces is the places of a type that rounds nothing.
const anyPlaces = math.MaxInt

// valueType is what must be known of a column's type so that the database changes no value in
// silence. What it would refuse by itself is left to it.
type valueType struct {
	declared  string // for messages
	class     class
	maxLength int // or 0
	places    int
	bits      int
	layout    string // of a time
	element   *valueType
	// takesBooleans says that true and false are stored as 1 and 0.
	takesBooleans bool
	// coerces says that SQLite makes an integer or a float of any text that looks like one.
	coerces bool
}

var (
	errNotTime    = errors.New("it is not a date or time, written as text")
	errNotBase64  = errors.New("bytes must be written as text in base64")
	errTimeOfDay  = errors.New("its time of day, in UTC, would be lost")
	errLosesDigit = errors.New("digits would be lost")
)

// convert returns a JSON value as the type takes it. What it has to write is appended to texts.
func (t *valueType) convert(json, texts []byte) (_ value, _ []byte, err error) {
	if event.IsNull(json) {
		return value{form: formNull}, texts, nil
	}
	v := value{formText, json}
	if json[0] == '"' && t.class != classJSON {
		v.text, texts = unquoted(json, texts)
	}
	start := len(texts)
	isBoolean := json[0] == 't' || json[0] == 'f'
	switch {
	case isBoolean && t.takesBooleans:
		v = bit(json[0] == 't')
	case t.class == classText:
		err = t.checkLength(v.text)
	case t.class == classExact, t.class == classFloat:
		v, texts, err = t.number(v.text, texts)
	case t.class == classDynamic && event.IsNumber(json):
		v.form = formNumber
	case t.class == classClock:
		err = t.checkClock(v.text)
	case t.class == classTime:
		texts, err = t.appendTime(texts, v.text)
		v.text = texts[start:]
	case t.class == classBytes, t.class == classHex:
		texts, err = t.appendBytes(texts, json, v.text)
		v = value{formBytes, texts[start:]}
	case t.class == classArray && json[0] == '[':
		texts, err = t.element.appendArray(texts, json, 1)
		v.text = texts[start:]
	}
	if err == nil && t.coerces && event.IsNumber(v.text) && !fitsMachine(v.text) {
		err = errLosesDigit
	}
	return v, texts, err
}

func unquoted(json, texts []byte) (text, longer []byte) {
	if bytes.IndexByte(json, '\\') < 0 {
		return json[1 : len(json)-1], texts
	}
	longer = event.AppendText(texts, json)
	return longer[len(texts):], longer
}

var zero, one = []byte("0"), []byte("1")

func bit(isSet bool) value {
	if isSet {
		return value{formNumber, one}
	}
	return value{formNumber, zero}
}

// checkLength is needed because a database cuts off spaces that do not fit.
func (t *valueType) checkLength(text []byte) error {
	if t.maxLength == 0 || len(text) <= t.maxLength || utf8.RuneCount(text) <= t.maxLength {
		return nil
	}
	return fmt.Errorf("it is too long, with %d characters", utf8.RuneCount(text))
}

func (t *valueType) checkClock(text []byte) error {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	digits := fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
	if len(bytes.TrimRight(digits, "0")) > t.places {
		return t.tooFine()
	}
	return nil
}

func (t *valueType) tooFine() error {
	return fmt.Errorf("it has more than %d decimals of a second; round it, or use a column that holds them", t.places)
}

// appendTime writes a time in UTC, which is also the zone of one that names none.
func (t *valueType) appendTime(dst, text []byte) ([]byte, error) {
	if string(text) == "infinity" || string(text) == "-infinity" {
		return append(dst, text...), nil
	}
	at, isTime, err := eventtime.InText(text, time.UTC)
	switch {
	case err != nil:
		return dst, err
	case !isTime:
		return dst, errNotTime
	case t.layout == time.DateOnly && !at.Equal(at.Truncate(24*time.Hour)):
		return dst, errTimeOfDay
	case at.Nanosecond()%int(math.Pow10(9-t.places)) != 0:
		return dst, t.tooFine()
	}
	return at.UTC().AppendFormat(dst, t.layout), nil
}

func (t *valueType) appendBytes(dst, json, text []byte) ([]byte, error) {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	switch {
	case err != nil, json[0] != '"':
		return dst, errNotBase64
	case t.class == classHex:
		return hex.AppendEncode(append(dst, `\x`...), decoded), nil
	}
	return append(dst, decoded...), nil
}

// maxDimensions is the most that an array of PostgreSQL's has.
const maxDimensions = 6

var errTooDeep = errors.New("it has arrays within arrays too many levels deep")

// appendArray writes a JSON array as one dimension of an array of the type.
func (t *valueType) appendArray(dst, array []byte, depth int) (_ []byte, err error) {
	if depth > maxDimensions {
		return dst, errTooDeep
	}
	dst = append(dst, '{')
	for json := range event.Elements(array) {
		dst = event.AppendComma(dst)
		if json[0] == '[' && t.class != classJSON {
			dst, err = t.appendArray(dst, json, depth+1)
		} else {
			dst, err = t.appendElement(dst, json)
		}
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func (t *valueType) appendElement(dst, json []byte) ([]byte, error) {
	v, _, err := t.convert(json, nil)
	if err != nil || v.isNull() {
		return append(dst, "NULL"...), err
	}
	dst = append(dst, '"')
	for _, c := range v.text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), nil
}
