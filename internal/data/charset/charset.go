// Package charset knows the character encodings by the names that a setting may give.
package charset

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// aliases are Python's names for encodings that the web's standard calls otherwise.
var aliases = map[string]string{"utf-8-sig": "utf-8", "latin-1": "latin1", "cp932": "shift_jis", "cp949": "euc-kr"}

// Check refuses a name that is no encoding's.
func Check(name string) error {
	_, _, err := NewDecoder(name)
	return err
}

// NewDecoder returns a decoder to UTF-8 in which a byte-order mark overrides the
// name. Like all of x/text's, it turns bad bytes into U+FFFD.
func NewDecoder(name string) (decoder transform.Transformer, isUTF8 bool, err error) {
	label := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch label { // BOMOverride would take these for UTF-16
	case "utf-32", "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder(), false, nil
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder(), false, nil
	}
	for _, spelling := range []string{aliases[label], label, name} {
		enc, err := htmlindex.Get(spelling)
		if err == nil && enc != encoding.Replacement {
			return unicode.BOMOverride(enc.NewDecoder()), enc == unicode.UTF8, nil
		}
	}
	return nil, false, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16, windows-1252 or shift_jis", name)
}
