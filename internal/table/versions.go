package table

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/garnish/internal/event"
)

// A key's versions form a chain from the latest back. Each also jumps further
// back, by the lengths of a skew-binary number's digits, so any is reached in
// O(log n) steps and a new latest is added in O(1).

// stack makes rec the version that follows older, which may be none.
func (g *generation) stack(rec, older *record) {
	rec.older, rec.jump, rec.depth = older.offset, older.offset, older.depth+1
	if !jumpsOne(rec.depth) {
		rec.jump = g.read(older.jump).jump
	}
}

// jumpsOne reports whether the least digit of depth in skew binary is worth 1.
func jumpsOne(depth uint32) bool {
	for depth&(depth+1) != 0 {
		depth -= 1<<(bits.Len32(depth)-1) - 1
	}
	return depth == 1
}

// placing is a version that is to be put in order.
type placing struct {
	time    event.Time
	row     int64 // the record that has its JSON
	deleted flags
}

// sortVersions repairs the chain of each key that was given a version out of order.
func (g *generation) sortVersions() {
	var list []placing
	for rec := range g.records(g.sealed, g.log.size) {
		if !rec.is(isUnsorted) {
			continue
		}
		var head record
		hash := g.seed.hash(rec.key)
		if position := g.locate(&head, rec.key, 0, hash); head.offset == rec.offset {
			list = g.sortKey(list[:0], head, position, hash)
		}
	}
	g.unsorted = false
}

// sortKey writes the chain anew from the earliest misplaced version on, as aliases
// of the records that hold the rows.
func (g *generation) sortKey(list []placing, head record, position, hash uint64) []placing {
	base, earliest := head, event.MaxTime
	for base.is(isUnsorted) {
		list = append(list, placing{base.time, base.offset, base.flags & isDeleted})
		earliest = min(earliest, base.time)
		base = g.read(base.previous)
	}
	for base.exists() && base.time >= earliest {
		list = append(list, placing{base.time, cmp.Or(base.link, base.offset), base.flags & isDeleted})
		base = g.read(base.older)
	}
	slices.SortFunc(list, func(a, b placing) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(b.row, a.row)) })
	previous := head.offset
	for i, p := range list {
		if i > 0 && p.time == list[i-1].time {
			g.noteRepeat(head.key)
			g.Versions--
			g.DeadBytes += int64(g.read(p.row).size)
			continue
		}
		alias := record{flags: hasVersion | p.deleted, key: head.key, previous: previous, link: p.row, time: p.time}
		g.stack(&alias, &base)
		g.append(&alias, position, hash)
		g.DeadBytes += int64(alias.size)
		base, previous = alias, alias.offset
	}
	return list
}
