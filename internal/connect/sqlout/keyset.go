package sqlout

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// keySet knows which keys it surely lacks, under any collation.
type keySet struct {
	table      *table
	outlines   map[string]bool
	hasUnknown bool
}

func (s *keySet) add(r *row) {
	if s.outlines == nil {
		s.outlines = map[string]bool{}
	}
	outline, isKnown := s.outline(r)
	s.outlines[outline] = true
	s.hasUnknown = s.hasUnknown || !isKnown
}

func (s *keySet) mayHave(r *row) bool {
	outline, isKnown := s.outline(r)
	return s.hasUnknown || s.outlines[outline] || !isKnown && len(s.outlines) > 0
}

// outline is the same for keys that may be equal. It is not known for text beyond ASCII, or for rare types.
func (s *keySet) outline(r *row) (outline string, isKnown bool) {
	var kept []byte
	for _, c := range s.table.key {
		text := r.cells[slices.IndexFunc(r.cells, func(given cell) bool { return given.column == c })].text
		switch {
		case c.class == classOther && c.declared != "uuid", c.class == classClock:
			return "", false
		case c.class == classBytes:
			kept = append(kept, bytes.TrimRight(text, "\x00")...)
			continue
		case c.class == classExact && c.places > 0:
			text = bytes.TrimRight(text, "0.")
		}
		for _, b := range text {
			switch {
			case b >= utf8.RuneSelf:
				return "", false
			case b >= '0' && b <= '9', b|0x20 >= 'a' && b|0x20 <= 'z':
				kept = append(kept, b|0x20)
			}
		}
	}
	return string(kept), true
}
