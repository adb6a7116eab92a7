package sequence

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// maxRetired bounds the retired patterns that are kept compiled.
const maxRetired = 64

// A term is a pattern from when it comes into force until it is changed or removed. If it
// comes back, that is another term: its old partial matches have missed the events between.
type term struct {
	*pattern
	tag tag
	// number is its place among the patterns in force, or -1 once it is retired. It then gets
	// no more events, but still emits the matches that those it has had are enough for.
	number int
}

// terms gives each pattern the tag of its state.
type terms struct {
	local  *state.Local
	layout *event.Layout

	set     *patternSet
	current []*term // one for each of the set; nil for a repeat of an earlier one
	byTag   map[tag]*term
	retired map[tag]*term
}

// adopt puts a set of patterns in force, and retires all others.
func (t *terms) adopt(set *patternSet) {
	t.set = set
	t.current = make([]*term, len(set.patterns))
	t.byTag = make(map[tag]*term, len(set.patterns))
	t.retired = map[tag]*term{}
	for i, p := range set.patterns {
		own := t.tagOf(p)
		if t.byTag[own] == nil {
			t.current[i] = &term{p, own, i}
			t.byTag[own] = t.current[i]
		}
	}
	for piece, value := range t.local.Pieces([]byte{activeMark}) {
		if piece[0] != activeMark {
			break
		}
		if len(value) >= tagBytes && t.byTag[tag(value)] == nil {
			piece, value = bytes.Clone(piece), bytes.Clone(value)
			t.local.Set(value[:tagBytes], value[tagBytes:])
			t.local.Delete(piece)
		}
	}
}

// tagOf starts a term for a pattern that has none. All tasks that have seen the same changes agree on it.
func (t *terms) tagOf(p *pattern) tag {
	active := binary.BigEndian.AppendUint64([]byte{activeMark}, p.digest)
	if stored := t.local.Get(active); len(stored) >= tagBytes {
		return tag(stored)
	}
	for earlier := uint64(0); ; earlier++ {
		own := binary.BigEndian.AppendUint64([]byte{tagMark}, xxh3.HashSeed(active, earlier))
		if t.local.Get(own) == nil {
			t.local.Set(active, append(own, p.text()...))
			return tag(own)
		}
	}
}

// find returns nil for a retired pattern that no longer compiles.
func (t *terms) find(stored []byte) *term {
	if len(stored) != tagBytes {
		return nil
	}
	own := tag(stored)
	if found := t.byTag[own]; found != nil {
		return found
	}
	if found := t.retired[own]; found != nil {
		return found
	}
	retired := t.read(own, t.local.Get(stored))
	if retired == nil {
		return nil
	}
	if len(t.retired) >= maxRetired {
		clear(t.retired)
	}
	t.retired[own] = retired
	return retired
}

// inForce goes by the store until a set has been adopted, as when a stopped pipeline's state is shown.
func (t *terms) inForce() (all []*term) {
	if t.set != nil {
		return t.current
	}
	for piece, value := range t.local.Pieces([]byte{activeMark}) {
		if piece[0] != activeMark {
			break
		}
		if len(value) >= tagBytes {
			all = append(all, t.read(tag(value), value[tagBytes:]))
		}
	}
	return all
}

// read compiles a stored definition, or returns nil.
func (t *terms) read(own tag, text []byte) *term {
	var d definition
	if json.Unmarshal(text, &d) != nil {
		return nil
	}
	p, err := compile(d, t.layout)
	if err != nil {
		return nil
	}
	return &term{&p, own, -1}
}
