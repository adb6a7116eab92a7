package features

import (
	"encoding/binary"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
)

const (
	pageBranches = 16
	// topBranches is small because the root is written with every event.
	topBranches = 3
	maxHeight   = 32
	// maxPruned bounds the leaves that one event removes, and so its changes.
	maxPruned = 64
)

// workspace is what all series of a task share.
type workspace struct {
	space   *state.Space
	cuts    *cuts
	tallies *tallies
	recents *recents
	blocks  *aggregate.Blocks
	zone    *time.Location // of times with no offset
	key     []byte         // that is being visited
	arena   event.Arena    // lasts for the visit
	piece   []byte
	rows    [aggregate.MaxRows]aggregate.Row
}

func (w *workspace) join(a, b, c []byte) []byte {
	return append(append(append(w.arena.Alloc(len(a) + len(b) + len(c))[:0], a...), b...), c...)
}

// pages is one group's pieces of the current key.
type pages struct {
	*workspace
	prefix   []byte
	lastPage uint64
}

// name starts the name of a piece, which is valid until the next.
func (p *pages) name(kind byte) []byte {
	p.piece = append(append(p.piece[:0], p.prefix...), kind)
	return p.piece
}

func (p *pages) pageName(page uint64) []byte {
	p.piece = binary.AppendUvarint(p.name(pagePiece), page)
	return p.piece
}

func (p *pages) page(page uint64) []byte { return p.space.Get(p.key, p.pageName(page)) }

func (p *pages) newPage() uint64 {
	p.lastPage++
	return p.lastPage
}

// write stores a page and returns its branch.
func (s *series) write(page uint64, entries []byte, height int) []byte {
	b := branch{page: page}
	b.first, _, _ = cutEntry(entries, height)
	all := fold{functions: s.functions, summaries: s.scratch, zone: s.zone}
	all.reset()
	if height == 0 {
		s.addWithin(&all, entries, span{beforeAll, afterAll})
	}
	for rest := entries; len(rest) > 0; {
		if height == 0 {
			b.last, _, rest = cutEvent(rest)
		} else {
			var child branch
			child, rest = cutBranch(rest)
			b.last = child.last
			all.merge(child.summaries)
		}
	}
	return s.store(b, &all, entries)
}

// extend is write for a page that has only gained a leaf at its end, so that its
// other entries need not be read.
func (s *series) extend(b branch, entries, leaf []byte) []byte {
	added, _ := cutBranch(leaf)
	all := fold{functions: s.functions, summaries: s.scratch, zone: s.zone}
	all.reset()
	all.merge(b.summaries)
	all.merge(added.summaries)
	b.last = added.last
	return s.store(b, &all, entries)
}

func (s *series) store(b branch, all *fold, entries []byte) []byte {
	b.summaries = s.arena.Keep(all.appendTo(s.arena.Tail()))
	s.space.Set(s.key, s.pageName(b.page), entries)
	return s.arena.Keep(b.appendTo(s.arena.Tail()))
}

// plant puts an entry into the tree: an event at its place, if level is 0, or
// the branch of a leaf at the end.
func (s *series) plant(entry []byte, p place, level int) {
	s.cuts.forget(s.key, s.number)
	s.pruneFrom = min(s.pruneFrom, p.at)
	s.top = s.graft(s.top, s.height, entry, p, level)
	if len(skipEntries(s.top, s.height, topBranches)) > 0 {
		s.top = s.write(s.newPage(), s.top, s.height)
		s.height++
	}
}

// graft returns a page's entries once entry is in it or below it.
func (s *series) graft(entries []byte, height int, entry []byte, p place, level int) []byte {
	switch height {
	case 0:
		return s.insertEvent(entries, entry, p)
	case level:
		return s.join(entries, entry, nil)
	}
	from := entries
	child, rest := cutBranch(from)
	for len(rest) > 0 && !p.before(child.last) {
		from = rest
		child, rest = cutBranch(from)
	}
	below := s.graft(s.page(child.page), height-1, entry, p, level)
	capacity := pageBranches
	if height == 1 {
		capacity = leafEvents + spareEvents
	}
	var sibling []byte
	switch excess := skipEntries(below, height-1, capacity); {
	case len(excess) > 0:
		if level == 0 { // a page that grows only at its end is left full
			excess = skipEntries(below, height-1, capacity/2)
		}
		below = upTo(below, excess)
		sibling = s.write(s.newPage(), excess, height-1)
	case level == 1:
		return s.join(upTo(entries, from), s.extend(child, below, entry), nil)
	}
	return s.join(s.join(upTo(entries, from), s.write(child.page, below, height-1), sibling), rest, nil)
}

// replaceBelow is replace within a page. It returns the page's entries.
func (s *series) replaceBelow(entries []byte, height int, p place, entry []byte) []byte {
	if height == 0 {
		return s.replaceEvent(entries, p, entry)
	}
	from := entries
	child, rest := cutBranch(from)
	for len(rest) > 0 && child.last.before(p) {
		from = rest
		child, rest = cutBranch(from)
	}
	below := s.replaceBelow(s.page(child.page), height-1, p, entry)
	if len(below) == 0 {
		s.space.Delete(s.key, s.pageName(child.page))
		return s.join(upTo(entries, from), rest, nil)
	}
	return s.join(upTo(entries, from), s.write(child.page, below, height-1), rest)
}

func (s *series) pruneTree(horizon event.Time, drop func(p place, columns []byte, paged bool)) {
	budget := maxPruned
	s.pruneFrom = event.MaxTime
	s.top = s.shed(s.top, s.height, horizon, func(leaf branch) bool {
		if leaf.last.at > horizon || budget == 0 {
			s.pruneFrom = leaf.last.at
			return false
		}
		for rest := s.page(leaf.page); len(rest) > 0; {
			p, columns, next := cutEvent(rest)
			drop(p, columns, true)
			rest = next
		}
		budget--
		s.gone = max(s.gone, leaf.last.at)
		return true
	})
	if budget < maxPruned {
		s.cuts.forget(s.key, s.number)
	}
	if len(s.top) == 0 {
		s.height = 1
	}
}

// shed removes leaves from the front for as long as take takes them. It returns
// the branches that are left, and the very same slice if none has changed.
// A tall tree waits until a whole page of leaves is behind the horizon, since each
// removal rewrites a page at every height.
func (s *series) shed(branches []byte, height int, horizon event.Time, take func(leaf branch) bool) []byte {
	for len(branches) > 0 {
		child, rest := cutBranch(branches)
		if height == 1 && !take(child) {
			break
		}
		if height == 2 && s.height > 2 && child.last.at > horizon {
			s.pruneFrom = child.last.at
			break
		}
		if height > 1 {
			before := s.page(child.page)
			if left := s.shed(before, height-1, horizon, take); len(left) > 0 && &left[0] == &before[0] {
				break
			} else if len(left) > 0 {
				return s.join(s.write(child.page, left, height-1), rest, nil)
			}
		}
		s.space.Delete(s.key, s.pageName(child.page))
		branches = rest
	}
	return branches
}
