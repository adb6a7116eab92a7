package table

import (
	"iter"
	"sync"
	"sync/atomic"

	"example.com/garnish/internal/data/event"
)

const (
	// shortList is how many postings a search reads before it looks for a sieve.
	shortList = 8
	// fairWaste is how many steps in one list a search may take in vain without counting them.
	fairWaste = 2 * shortList
	// maxCostlyLists is how many lists' waste is counted at a time.
	maxCostlyLists = 1 << 12
)

// sieves has the sieves of one generation, which readers make and share. A list gets
// one when searches have wasted as many steps in it as making one takes, so sieves
// cost at most a few times what they are meant to save. No answer depends on them.
type sieves struct {
	budget *Budget

	// These are the log's offsets at the last change that a sieve from before it may
	// not know of: to the entries with some hash, and to any.
	revived   [256]atomic.Int64
	rewritten atomic.Int64

	anyMade atomic.Bool
	wasted  atomic.Int64 // for tests: all the steps that were counted, and those that made sieves

	mu     sync.RWMutex
	lists  map[string]*costlyList
	closed bool
}

type costlyList struct {
	sieve         *sieve // or nil
	wasted, price int64  // in steps: since the last attempt at a sieve, and for the next
}

// A list is the postings of an entry, or one of an index's runs of ranges.
type list struct {
	name  []byte
	entry []byte    // for a run, what all the index's entries would start with
	run   *rangeRun // nil for postings
}

func (v *view) revivedAt(entry []byte) *atomic.Int64 {
	return &v.sieves.revived[uint8(v.seed.hash(entry))]
}

// noteRevival is for a row that has the same entry as the record before it, and so is not filed again.
func (g *generation) noteRevival(ix *index, entry []byte, row, before *record) {
	if row.is(isDeleted) || !row.is(isUnsorted) && before.live() && before.until == 0 {
		return
	}
	if ix.match == Range {
		entry = ix.appendNumber(nil)
	}
	g.revivedAt(entry).Store(row.offset)
}

// noteRewrite is for when a version is taken out of its key's history, which uncovers the one before.
func (g *generation) noteRewrite() { g.sieves.rewritten.Store(g.log.size) }

// sieveOf returns a list's sieve if it has one that serves this view.
func (v *view) sieveOf(l list) *sieve {
	all := v.sieves
	if !all.anyMade.Load() {
		return nil
	}
	var found *sieve
	all.mu.RLock()
	if costly := all.lists[string(l.name)]; costly != nil {
		found = costly.sieve
	}
	all.mu.RUnlock()
	if found == nil || found.run != l.run || found.mark > v.mark || found.mark <= max(all.rewritten.Load(), v.revivedAt(l.entry).Load()) {
		return nil
	}
	return found
}

// waste returns how many of the search's steps have given it no row to return.
func (s *search) waste() int64 {
	if s.all == nil {
		return s.steps
	}
	return s.steps - int64(len(*s.all))
}

// countWaste counts the steps that were taken in vain in a list, and gives it a new sieve if that is due.
func (s *search) countWaste(l list, steps int64) {
	if steps <= fairWaste {
		return
	}
	maxSteps, due := s.sieves.count(l.name, steps, s.mark)
	if !due {
		return
	}
	const maxBytes = 1 << 30
	b := sieveBuilder{
		search: search{reader: reader{view: s.view, arena: new(event.Arena)}, index: s.index},
		sieve:  &sieve{mark: s.mark, run: l.run}, entry: l.entry,
		maxSteps: maxSteps, maxBytes: min(s.sieves.budget.limit/16, maxBytes),
	}
	if b.build(b.itemsOf(l)) {
		s.sieves.keep(l.name, b.sieve, b.steps)
	}
	s.sieves.wasted.Add(b.steps)
	if s.err == nil {
		s.err = b.err
	}
}

// itemsOf yields a list's items, but for those that its last sieve has left out.
func (b *sieveBuilder) itemsOf(l list) iter.Seq[rangeItem] {
	return func(yield func(rangeItem) bool) {
		known, knownBefore := l.run, int64(0)
		if last := b.sieveOf(l); last != nil {
			known, knownBefore = &last.items, last.mark
		}
		if l.run == nil {
			for posting := b.find(l.entry, isPosting); posting.offset >= max(knownBefore, 1); posting = b.read(posting.previous) {
				if !yield(rangeItem{key: posting.body}) {
					return
				}
				b.arena.Reset()
			}
		}
		if known == nil {
			return
		}
		for _, node := range known.nodes {
			if !yield(known.item(node.item)) {
				return
			}
		}
	}
}

// count reports whether a search of the view with this mark should now try to make a
// sieve, and in how many steps. The price is raised for the case that it fails.
func (all *sieves) count(name []byte, steps, mark int64) (maxSteps int64, due bool) {
	all.wasted.Add(steps)
	all.mu.Lock()
	defer all.mu.Unlock()
	costly := all.lists[string(name)]
	if costly == nil {
		costly = &costlyList{price: 2 * steps}
		all.admit(string(name), costly)
	}
	costly.wasted += steps
	if all.closed || costly.wasted < costly.price || costly.sieve != nil && costly.sieve.mark > mark {
		return 0, false
	}
	maxSteps = 2 * costly.wasted
	costly.wasted, costly.price = 0, maxSteps
	return maxSteps, true
}

// admit makes room by forgetting a list at random.
func (all *sieves) admit(name string, costly *costlyList) {
	if all.lists == nil {
		all.lists = map[string]*costlyList{}
	}
	for other, forgotten := range all.lists {
		if len(all.lists) < maxCostlyLists {
			break
		}
		all.drop(forgotten)
		delete(all.lists, other)
	}
	all.lists[name] = costly
}

func (all *sieves) keep(name []byte, made *sieve, price int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	costly := all.lists[string(name)]
	if costly == nil || all.closed {
		return
	}
	all.drop(costly)
	if all.budget.take(made.sizeBytes(), made.sizeBytes()) > 0 {
		costly.sieve, costly.price = made, price
		all.anyMade.Store(true)
	}
}

func (all *sieves) drop(costly *costlyList) {
	if costly.sieve != nil {
		all.budget.release(costly.sieve.sizeBytes())
		costly.sieve = nil
	}
}

// close gives the sieves' memory back to the budget.
func (all *sieves) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, costly := range all.lists {
		all.drop(costly)
	}
	all.closed = true
}
