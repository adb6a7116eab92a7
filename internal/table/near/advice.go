package near

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/delta"
)

// Keys returns the rows that one key almost matches.
func (s *Search) Keys(key []byte) (near []report.Near) {
	for _, m := range s.find([][]byte{key}).matches[string(key)] {
		near = append(near, report.Near{Kind: m.kind, Key: m.key, Differs: m.differs(), Remedy: s.remedy(m)})
	}
	return near
}

func (m match) differs() string {
	switch m.kind {
	case normalized:
		return "differs in " + spell(m.needs, "spaces", "case", "Unicode form", " and ")
	case spaces:
		return "differs in inner spaces or unseen characters"
	case leadingZeros:
		return "differs in leading zeros"
	case otherType:
		return "differs in type, as one is a number written as text"
	case otherColumn:
		return "has this value in column " + delta.Name(m.column)
	}
	return "has arrived since"
}

// remedy completes "would match".
func (s *Search) remedy(m match) string {
	switch m.kind {
	case normalized:
		return "with normalize: [" + spell(s.Normalize|m.needs, "trim", "lower", "nfc", ", ") + "]"
	case spaces:
		return "if set removed the spaces and unseen characters within keys"
	case leadingZeros:
		return "with the same leading zeros on both sides (types: text keeps a CSV's)"
	case otherType:
		return "if both sides were numbers (float() in set makes one)"
	case otherColumn:
		return "with column: " + delta.Name(m.column)
	}
	return "with a longer wait, as their rows have arrived since"
}

const (
	sampleSize  = 1000
	maxKeyBytes = 256

	maxHints = 3
	minShare = 0.01
	// A few keys may be in another column by chance.
	minColumnShare = 0.5
	minColumnKeys  = 5
)

// Sample is a uniform sample of the keys that were unknown. It reuses its memory,
// and its zero value is ready for use.
type Sample struct {
	keys [][]byte
	seen uint64
	dice rand.PCG
}

// Add takes one miss. Very long keys are left out.
func (s *Sample) Add(key []byte) {
	if len(key) > maxKeyBytes {
		return
	}
	s.seen++
	if len(s.keys) < sampleSize {
		s.keys = append(s.keys, slices.Clone(key))
	} else if place := s.dice.Uint64() % s.seen; place < sampleSize {
		s.keys[place] = append(s.keys[place][:0], key...)
	}
}

// Hints returns what would mend the most of a join's misses.
func (s *Search) Hints(sample *Sample, figures report.Join) (hints []report.Hint) {
	f := s.find(sample.keys)
	for _, c := range causesOf(sample, f) {
		ofSample := float64(c.misses) / float64(len(sample.keys))
		hint := report.Hint{Kind: c.kind, Share: ofSample * float64(sample.seen) / float64(max(figures.Misses, 1))}
		likely, bound := hint.Share >= minShare, ""
		if c.kind == otherColumn {
			if !f.whole {
				ofSample = ofSample * float64(s.Count) / float64(f.read)
				bound = "at least "
			}
			likely = likely && ofSample >= minColumnShare && (len(c.keys) >= minColumnKeys || f.whole && figures.Misses > figures.Hits)
		}
		if likely {
			// Rounded down, so that 100% means all.
			hint.Text = fmt.Sprintf("%s%.0f%% of misses would match %s", bound, math.Floor(hint.Share*100+1e-9), s.remedy(c.match))
			hints = append(hints, hint)
		}
	}
	slices.SortFunc(hints, func(a, b report.Hint) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Text, b.Text)) })
	return hints[:min(len(hints), maxHints)]
}

// cause is the matches that one remedy would bring about.
type cause struct {
	match
	misses int
	keys   map[string]bool
}

func causesOf(sample *Sample, f *findings) map[match]*cause {
	causes := map[match]*cause{}
	for _, key := range sample.keys {
		var counted []*cause
		for _, m := range f.matches[string(key)] {
			id := match{kind: m.kind, column: m.column}
			if causes[id] == nil {
				causes[id] = &cause{match: id, keys: map[string]bool{}}
			}
			if c := causes[id]; !slices.Contains(counted, c) {
				c.misses, c.needs, c.keys[string(key)] = c.misses+1, c.needs|m.needs, true
				counted = append(counted, c)
			}
		}
	}
	return causes
}
