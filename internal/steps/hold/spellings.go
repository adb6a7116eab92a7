package hold

import "iter"

const (
	maxSpellingBytes      = 8 << 20
	spellingOverheadBytes = 96
)

// spellings leads from a normalized table's keys to the parked ones, which are
// stored as the events spell them. It has only those that are spelt otherwise, and
// may have some that have left. The zero value is empty.
type spellings struct {
	byNormal  map[string][]string
	known     map[string]bool
	sizeBytes int
}

// whole reports whether all that was added has been kept.
func (s *spellings) whole() bool { return s.sizeBytes <= maxSpellingBytes }

func (s *spellings) add(key, normal []byte) {
	if string(key) == string(normal) || !s.whole() || s.known[string(key)] {
		return
	}
	if s.known == nil {
		s.byNormal = map[string][]string{}
		s.known = map[string]bool{}
	}
	spelling := string(key)
	s.byNormal[string(normal)], s.known[spelling] = append(s.byNormal[string(normal)], spelling), true
	s.sizeBytes += len(key) + len(normal) + spellingOverheadBytes
}

// of yields each of a table's keys, and its other spellings.
func (s *spellings) of(normals iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for normal := range normals {
			if !yield(normal) {
				return
			}
			for _, spelling := range s.byNormal[string(normal)] {
				if !yield([]byte(spelling)) {
					return
				}
			}
		}
	}
}
