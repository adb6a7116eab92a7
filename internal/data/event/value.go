package event

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// Null is the value null. It must not be written to.
var Null = []byte("null")

// IsNull reports whether a value is null or absent.
func IsNull(value []byte) bool { return len(value) == 0 || value[0] == 'n' }

// IsNumber reports whether text is exactly one number as JSON writes them.
func IsNumber(text []byte) bool { return len(text) > 0 && scanNumber(text, 0) == len(text) }

// KindOf names a value's kind for a message, as in "an array".
func KindOf(value []byte) string {
	if IsNull(value) {
		return "null"
	}
	switch value[0] {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "text"
	case 't', 'f':
		return "a boolean"
	}
	return "a number"
}

// Text returns what AppendText would append. The result may be part of value.
func Text(value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	return AppendText(make([]byte, 0, len(value)), value)
}

// AppendText appends the content of a string value, or any other value as it
// is. Half a surrogate pair becomes U+FFFD.
func AppendText(dst, value []byte) []byte {
	if len(value) == 0 || value[0] != '"' {
		return append(dst, value...)
	}
	rest := value[1 : len(value)-1]
	for {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			return append(dst, rest...)
		}
		r, size := unescape(rest[at:])
		dst = utf8.AppendRune(append(dst, rest[:at]...), r)
		rest = rest[at+size:]
	}
}

func unescape(escape []byte) (r rune, size int) {
	c := escape[1]
	switch c {
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'u':
		r = hexRune(escape[2:6])
		if utf16.IsSurrogate(r) && len(escape) >= 12 && escape[6] == '\\' && escape[7] == 'u' {
			if pair := utf16.DecodeRune(r, hexRune(escape[8:12])); pair != utf8.RuneError {
				return pair, 12
			}
		}
		return r, 6
	default:
		return rune(c), 2
	}
}

func hexRune(digits []byte) (r rune) {
	for _, c := range digits {
		r = r<<4 | hexValue(c)
	}
	return r
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 are
// copied, so that the scan of the record finds them.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(append(dst, text[copied:i]...), '\\')
		copied = i + 1
		switch c {
		case '"', '\\':
			dst = append(dst, c)
		case '\n':
			dst = append(dst, 'n')
		case '\r':
			dst = append(dst, 'r')
		case '\t':
			dst = append(dst, 't')
		default:
			dst = append(dst, 'u', '0', '0', hex[c>>4], hex[c&0xF])
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

// AppendComma appends a comma unless dst ends by opening an object or an array.
func AppendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// AppendMember appends a member to the object that is open in dst. The name is
// in its quotes.
func AppendMember(dst, name, value []byte) []byte {
	return append(append(append(AppendComma(dst), name...), ':'), value...)
}
