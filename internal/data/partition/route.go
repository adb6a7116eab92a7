package partition

import (
	"bytes"
	"fmt"
	"strings"

	"example.com/garnish/internal/data/event"
)

// nullName is Hive's name for a value that is null, missing or empty.
const nullName = "__HIVE_DEFAULT_PARTITION__"

// reserved has the bytes that Hive escapes, and those that Windows does not allow.
var reserved = func() (set [256]bool) {
	for c := range byte(' ') {
		set[c] = true
	}
	for _, c := range []byte("\"#%'*/:=?\\\x7F{}[]^<>|") {
		set[c] = true
	}
	return set
}()

// AppendPartition appends the name of the partition for a valid JSON object.
func (p *Pattern) AppendPartition(dst, object []byte) ([]byte, error) {
	return p.appendPartition(dst, object, false)
}

// AppendLikelyPartition is quicker than AppendPartition, and the same unless the object has a top-level name twice.
func (p *Pattern) AppendLikelyPartition(dst, object []byte) ([]byte, error) {
	return p.appendPartition(dst, object, true)
}

func (p *Pattern) appendPartition(dst, object []byte, hasNoRepeats bool) ([]byte, error) {
	start := len(dst)
	for i := range p.fields {
		f := &p.fields[i]
		value := f.in(object, hasNoRepeats)
		if len(value) > 0 && (value[0] == '{' || value[0] == '[') {
			return dst, fmt.Errorf("the path needs text, a number or a boolean in {%s}, which is %s", f.name, event.KindOf(value))
		}
		dst = append(dst, p.texts[i]...)
		startsName := len(dst) == start || dst[len(dst)-1] == '/'
		dst = appendValue(dst, value, startsName)
	}
	dst = append(dst, p.texts[len(p.fields)]...)
	if err := p.checkLength(dst[start:]); err != nil {
		return dst, fmt.Errorf("%w; shorten %s", err, strings.Join(p.Fields(), " or "))
	}
	return dst, nil
}

// appendValue also escapes a first byte that would hide a name from readers, lead out of
// the folder, or pass for null.
func appendValue(dst, value []byte, startsName bool) []byte {
	text := event.Text(value)
	if event.IsNull(value) || len(text) == 0 {
		return append(dst, nullName...)
	}
	isSpecial := startsName && (text[0] == '.' || text[0] == '_') || string(text) == nullName
	for i, c := range text {
		if reserved[c] || i == 0 && isSpecial {
			const digits = "0123456789ABCDEF"
			dst = append(dst, '%', digits[c>>4], digits[c&0xF])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// in returns what the field's path finds. That reads all of an object, since the last member
// with a name counts. It is quicker to stop at the first, and search the rest for the name.
func (f *field) in(object []byte, hasNoRepeats bool) []byte {
	if f.first == nil {
		return f.path.In(object)
	}
	for name, value := range event.Members(object) {
		if !bytes.Equal(name, f.first) {
			continue
		}
		after := object[cap(object)-cap(value)+len(value):]
		if f.rest != nil {
			value = f.rest.In(value)
		}
		if value != nil && (hasNoRepeats || !bytes.Contains(after, f.first[1:]) && !mayEscape(after, f.first)) {
			return value
		}
		break
	}
	return f.path.In(object)
}

// mayEscape reports whether JSON might spell a part of a name with \u.
func mayEscape(text, name []byte) bool {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return false
		}
		if text[at+1] == 'u' {
			var quoted, decoded [8]byte
			copy(quoted[1:], text[at:at+len(`\u0000`)])
			quoted[0], quoted[7] = '"', '"'
			// Half of a surrogate pair decodes to another character than the pair, but not to ASCII.
			first := event.AppendText(decoded[:0], quoted[:])[0]
			if bytes.ContainsFunc(name, func(r rune) bool { return min(r, 0x80) == min(rune(first), 0x80) }) {
				return true
			}
		}
		text = text[at+2:]
	}
}
