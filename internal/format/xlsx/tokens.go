package xlsx

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
)

// The bounds on XML. Excel itself allows a cell 32,767 characters.
const (
	maxTokenBytes = 4 << 20
	maxDepth      = 100
)

var errLongElement = errors.New("a cell or tag of the workbook is past the limit of 4 MiB or of 100 levels; save the sheet as CSV")

// tokens is an xml.TokenReader whose memory is bounded.
type tokens struct {
	decoder *xml.Decoder
	allowed io.LimitedReader
	depth   int
}

func newTokens(r io.Reader) *tokens {
	t := &tokens{allowed: io.LimitedReader{R: r}}
	t.decoder = xml.NewDecoder(&t.allowed)
	return t
}

// Token returns io.EOF only where all elements are closed.
func (t *tokens) Token() (xml.Token, error) {
	t.allowed.N = maxTokenBytes
	token, err := t.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		t.depth++
	case xml.EndElement:
		t.depth--
	}
	switch {
	case t.allowed.N == 0 || t.depth > maxDepth:
		return nil, errLongElement
	case errors.Is(err, io.EOF) && t.depth != 0:
		return nil, io.ErrUnexpectedEOF
	}
	return token, err
}

// next returns the next element, at any depth, that has one of two names.
func (t *tokens) next(name, other string) (xml.StartElement, error) {
	for {
		token, err := t.Token()
		start, isStart := token.(xml.StartElement)
		isWanted := isStart && (start.Name.Local == name || start.Name.Local == other)
		if isWanted || err != nil {
			return start, err
		}
	}
}

// appendContent reads the rest of a cell or a shared string, and appends its
// value. That leaves out formulas and guides to pronunciation.
func (t *tokens) appendContent(dst []byte) (content []byte, hasFormula bool, err error) {
	start := len(dst)
	inValue := false
	inGuide := false
	for depth := t.depth; t.depth >= depth; {
		token, err := t.Token()
		if err != nil {
			return nil, false, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			inValue = name == "v" || name == "t"
			inGuide = inGuide || name == "rPh"
			hasFormula = hasFormula || name == "f"
		case xml.EndElement:
			inValue, inGuide = false, inGuide && token.Name.Local != "rPh"
		case xml.CharData:
			if inValue && !inGuide {
				dst = append(dst, token...)
			}
		}
		if len(dst)-start > maxTokenBytes {
			return nil, false, errLongElement
		}
	}
	return dst, hasFormula, nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescaped restores the characters that XML cannot hold, such as _x000D_.
func unescaped(text []byte) []byte {
	if !escape.Match(text) {
		return text
	}
	return escape.ReplaceAllFunc(text, func(match []byte) []byte {
		code, _ := strconv.ParseUint(string(match[2:6]), 16, 16) // the pattern has checked it
		return []byte(string(rune(code)))
	})
}

// sharedStrings is the texts that cells refer to by number.
type sharedStrings struct {
	text []byte
	ends []uint32
}

func (w *workbook) loadStrings(part string) error {
	content, err := w.open(part, maxStringBytes, stringCost)
	if err != nil {
		return err
	}
	defer content.Close()
	var s sharedStrings
	for t := newTokens(content); ; {
		_, err = t.next("si", "")
		if errors.Is(err, io.EOF) {
			w.strings = s
			return nil
		} else if err == nil {
			s.text, _, err = t.appendContent(s.text)
		}
		if err != nil {
			return damaged(err)
		}
		s.ends = append(s.ends, uint32(len(s.text)))
	}
}

func (s *sharedStrings) at(number []byte) (text []byte, ok bool) {
	i, err := strconv.Atoi(string(number))
	switch {
	case err != nil || i < 0 || i >= len(s.ends):
		return nil, false
	case i == 0:
		return s.text[:s.ends[0]], true
	default:
		return s.text[s.ends[i-1]:s.ends[i]], true
	}
}
