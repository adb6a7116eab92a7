package table

import (
	"cmp"
	"math/bits"
	"slices"

	"example.com/garnish/internal/data/event"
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

// A withdrawal is an unsorted delete whose until is one of these. Sorting drops
// it, together with the versions that were put before it and that it covers.
const (
	withdrawOne  event.Time = 1 // the version at its time
	withdrawRest event.Time = 2 // those from its time on
)

// vacated is the origin of the delete, since ever, that a key is left with when all
// its versions have been withdrawn. Every other origin supersedes it.
const vacated Origin = 1

func (r *record) isWithdrawal() bool { return r.is(isDeleted) && r.until != 0 }

func (g *generation) withdraw(key []byte, at, reach event.Time) {
	g.arena.Reset()
	var head record
	hash := g.seed.hash(key)
	position := g.locate(&head, key, 0, hash)
	latest := g.latest(head)
	if !head.is(hasVersion) || at > latest.time {
		return
	}
	rec := record{flags: hasVersion | isDeleted | isUnsorted, key: key, previous: head.offset, time: at, until: reach, jump: latest.offset}
	g.unsorted, g.Rewritten = true, true
	g.Versions++
	g.append(&rec, position, hash)
}

// placing is a version that is to be put in order.
type placing struct {
	time, until event.Time
	origin      Origin
	row         int64 // the record that has its JSON; a greater one was put later
	deleted     flags
}

func placingOf(version *record) placing {
	return placing{version.time, version.until, version.origin, cmp.Or(version.link, version.offset), version.flags & isDeleted}
}

func (p placing) isWithdrawal() bool { return p.deleted != 0 && p.until != 0 }

func (p placing) alias() record {
	return record{flags: hasVersion | p.deleted, link: p.row, time: p.time, until: p.until, origin: p.origin}
}

func sortPlacings(list []placing) {
	slices.SortFunc(list, func(a, b placing) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.row, b.row)) })
}

// sortVersions repairs the chain of each key that was given a version out of order.
func (g *generation) sortVersions() {
	for rec := range g.records(g.sealed, g.log.size) {
		if !rec.is(isUnsorted) {
			continue
		}
		g.makeRoom() // for the key's layers
		var head record
		hash := g.seed.hash(rec.key)
		if position := g.locate(&head, rec.key, 0, hash); head.offset == rec.offset {
			g.sortKey(head, position, hash)
		}
	}
	g.unsorted = false
}

// sortKey writes the chain anew from the earliest misplaced version on, as aliases
// of the records that hold the rows.
func (g *generation) sortKey(head record, position, hash uint64) {
	list, base := g.unsettle(head)
	list = g.winnow(list, head.key)
	// Even if none is left, the key's slot must still be given a sorted record.
	switch {
	case len(list) > 0:
	case base.exists():
		list = append(list, placingOf(&base))
		base = g.read(base.older)
	default:
		list = append(list, placing{time: event.MinTime, origin: vacated, deleted: isDeleted})
		g.Versions++
	}
	previous, counted := head.offset, g.latest(head)
	for _, p := range list {
		alias := p.alias()
		alias.key, alias.previous = head.key, previous
		g.stack(&alias, &base)
		g.append(&alias, position, hash)
		g.DeadBytes += int64(alias.size)
		base, previous = alias, alias.offset
	}
	if counted.live() {
		g.Rows--
	}
	if base.live() {
		g.Rows++
	}
}

// unsettle returns, in order, the versions that a key's chain must be given, and the
// version that they are to follow.
func (g *generation) unsettle(head record) (list []placing, base record) {
	for base = head; base.is(isUnsorted); base = g.read(base.previous) {
		list = append(list, placingOf(&base))
	}
	sortPlacings(list)
	withdraws := slices.ContainsFunc(list, placing.isWithdrawal)
	if !withdraws {
		list = g.backfill(list, base)
	}
	if len(list) == 0 {
		return nil, base
	}
	earliest, layered := list[0].time, false
	if withdraws {
		for layer := range g.layers(head.key) {
			earliest, layered = min(earliest, g.firstInChain(layer).time), true
		}
	}
	for version := range g.versions(base) {
		if version.time < earliest {
			break
		}
		list = append(list, placingOf(&version))
	}
	if layered {
		g.dropLayers(head.key)
	}
	sortPlacings(list)
	return list, g.inChain(base, earliest-1)
}

// drop counts a version as gone.
func (g *generation) drop(p placing) {
	if p.row != 0 {
		g.DeadBytes += int64(g.read(p.row).size)
	}
	g.Versions--
	g.noteRewrite()
}

// winnow leaves, of a key's sorted versions, the one that stands at each time.
func (g *generation) winnow(list []placing, key []byte) []placing {
	var withdrawnBefore int64
	kept := list[:0]
	for _, p := range list {
		last := len(kept) - 1
		contested := last >= 0 && kept[last].time == p.time
		switch {
		case p.isWithdrawal():
			if p.until == withdrawRest {
				withdrawnBefore = max(withdrawnBefore, p.row)
			}
			if contested {
				g.drop(kept[last])
				kept = kept[:last]
			}
			g.drop(p)
		case p.row < withdrawnBefore:
			g.drop(p)
		case contested:
			g.noteRepeat(key)
			if p.origin.Supersedes(kept[last].origin) {
				p, kept[last] = kept[last], p
			}
			g.drop(p)
		default:
			kept = append(kept, p)
		}
	}
	return kept
}
