package sql

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"time"

	"example.com/garnish/internal/data/event"
)

// encoder appends a value, as its database spells it, as JSON. A value that is
// not what its column promises stays text.
type encoder func(dst, value []byte) []byte

func appendText(dst, value []byte) []byte { return event.AppendString(dst, value) }

// appendNumber keeps every digit but the padding of a ZEROFILL column.
func appendNumber(dst, value []byte) []byte {
	digits := value
	for len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		digits = digits[1:]
	}
	if !event.IsNumber(digits) {
		return appendText(dst, value)
	}
	return append(dst, digits...)
}

func appendJSON(dst, value []byte) []byte {
	compacted := bytes.NewBuffer(dst)
	if json.Compact(compacted, value) != nil {
		return appendText(dst, value)
	}
	return compacted.Bytes()
}

func appendBinary(dst, value []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), value), '"')
}

const dateSize = len("2006-01-02")

// appendTimestamp turns SQL's "2024-01-01 10:00:00+02" into RFC 3339. One that
// has no offset gets none.
func appendTimestamp(dst, value []byte) []byte {
	if len(value) < len("2006-01-02 15:04") || value[4] != '-' || value[dateSize] != ' ' || bytes.HasSuffix(value, []byte(" BC")) {
		return appendText(dst, value)
	}
	// Before standard time a zone's offset has seconds, which RFC 3339 cannot say.
	sign := value[len(value)-len("+00:09:21")]
	if len(value) > len(time.DateTime) && (sign == '+' || sign == '-') {
		if at, err := time.Parse("2006-01-02 15:04:05-07:00:00", string(value)); err == nil {
			return append(at.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
		}
	}
	start := len(dst)
	dst = appendText(dst, value)
	if len(dst)-start != len(value)+2 {
		return dst // it needed escapes, so it is no timestamp
	}
	dst[start+1+dateSize] = 'T'
	offset := value[len(value)-3:]
	switch {
	case string(offset) == "+00":
		return append(dst[:len(dst)-len(`+00"`)], `Z"`...)
	case offset[0] == '+' || offset[0] == '-':
		return append(dst[:len(dst)-1], `:00"`...)
	}
	return dst
}
