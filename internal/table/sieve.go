package table

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unsafe"

	"example.com/garnish/internal/data/event"
)

// outcomes are what trying a row can tell, from the one that says most.
var outcomes = [...]Reason{Hit, Expired, Deleted, NotYetValid}

// A sieve stands in for a list of postings, or a run of ranges, in which searches
// keep trying rows in vain. It says at which times each row had its entry, as of
// one view, and leaves out those that never have it.
//
// Like the list, it only suggests rows. So it also serves later views, until a row
// gets an entry back without being filed again; see sieves.
type sieve struct {
	mark  int64     // of the view
	run   *rangeRun // what it stands in for, or nil for the postings before mark
	items rangeRun  // never sealed. The item of a posting has no entry
	// trees has the stays of each outcome, sorted and read as a rangeRun's nodes are.
	trees [len(outcomes)][]stay
}

// A stay is a stretch of time, both ends included, in which trying an item has one outcome.
type stay struct {
	rangeNode
	from, to         event.Time
	earliest, latest event.Time // in this subtree
}

func (v *sieve) sizeBytes() int64 {
	size := cap(v.items.data) + cap(v.items.nodes)*rangeNodeBytes
	for _, tree := range v.trees {
		size += cap(tree) * int(unsafe.Sizeof(stay{}))
	}
	return int64(size+slotBytes) &^ (slotBytes - 1)
}

// sieveBuilder makes a sieve, unless that takes more than so many steps or bytes.
type sieveBuilder struct {
	search
	sieve              *sieve
	entry              []byte // of the postings
	maxSteps, maxBytes int64
}

func (b *sieveBuilder) step() bool {
	b.steps++
	return b.steps <= b.maxSteps && b.err == nil
}

func (b *sieveBuilder) build(items iter.Seq[rangeItem]) bool {
	var listed rangeRun
	for item := range items {
		listed.add(item)
		if !b.step() || int64(len(listed.data)+len(listed.nodes)*rangeNodeBytes) > b.maxBytes {
			return false
		}
	}
	compare := func(x, y rangeNode) int {
		one, other := listed.item(x.item), listed.item(y.item)
		return cmp.Or(bytes.Compare(one.key, other.key), bytes.Compare(one.entry, other.entry))
	}
	slices.SortFunc(listed.nodes, compare)
	for _, node := range slices.CompactFunc(listed.nodes, func(x, y rangeNode) bool { return compare(x, y) == 0 }) {
		b.arena.Reset()
		if !b.add(listed.item(node.item)) {
			return false
		}
	}
	for _, tree := range b.sieve.trees {
		if len(tree) > 0 {
			slices.SortFunc(tree, b.compareStays)
			b.summarize(tree)
		}
	}
	return b.err == nil
}

// add goes through an item's versions as try would.
func (b *sieveBuilder) add(item rangeItem) bool {
	entry := b.entry
	if b.sieve.run != nil {
		entry = item.entry
	}
	var first record
	to := event.MaxTime
	for version := range b.versions(b.find(item.key, 0)) {
		switch {
		case !b.hasEntry(entry, item.key, b.lastBody(version)):
		case !version.live():
			b.note(item, b.schema.absence(&version), version.time, to)
		case version.endedBy(to):
			b.note(item, Expired, max(version.time, version.until), to)
			b.note(item, Hit, version.time, version.until-1)
		default:
			b.note(item, Hit, version.time, to)
		}
		if !b.step() || b.sieve.sizeBytes() > b.maxBytes {
			return false
		}
		first, to = version, version.time-1
	}
	if first.exists() && b.hasEntry(entry, item.key, b.body(&first)) {
		b.note(item, NotYetValid, event.MinTime, to)
	}
	return true
}

// note takes an item's stays from the latest back, and joins those that meet.
func (b *sieveBuilder) note(item rangeItem, outcome Reason, from, to event.Time) {
	if from > to {
		return
	}
	items, tree := &b.sieve.items, &b.sieve.trees[slices.Index(outcomes[:], outcome)]
	if len(items.nodes) == 0 || !items.item(items.nodes[len(items.nodes)-1].item).equals(item) {
		items.add(item)
	}
	node := items.nodes[len(items.nodes)-1]
	if last := len(*tree) - 1; last >= 0 && (*tree)[last].item == node.item && (*tree)[last].from-1 == to {
		(*tree)[last].from = from
		return
	}
	*tree = append(*tree, stay{rangeNode: node, from: from, to: to})
}

// compareStays puts the least key last, which is where a search starts.
func (b *sieveBuilder) compareStays(x, y stay) int {
	one, other := b.sieve.items.item(x.item), b.sieve.items.item(y.item)
	if b.sieve.run != nil {
		if order := spanOf(one.entry).from.compare(spanOf(other.entry).from); order != 0 {
			return order
		}
	}
	if x.from != y.from {
		return cmp.Compare(x.from, y.from)
	}
	return event.CompareKeys(other.key, one.key, b.schema.keyParts)
}

// summarize fills in a subtree and returns its root.
func (b *sieveBuilder) summarize(tree []stay) *stay {
	items, middle := &b.sieve.items, len(tree)/2
	root := &tree[middle]
	root.highest, root.narrowest, root.earliest, root.latest = root.item, root.item, root.from, root.to
	for _, side := range [2][]stay{tree[:middle], tree[middle+1:]} {
		if len(side) == 0 {
			continue
		}
		child := b.summarize(side)
		root.earliest = min(root.earliest, child.earliest)
		root.latest = max(root.latest, child.latest)
		items.include(&root.rangeNode, child.rangeNode, b.schema.keyParts)
	}
	return root
}

// sifting is a search of one sieve: for the postings of an entry, or for a point.
type sifting struct {
	*search
	sieve *sieve
	entry []byte
	point bound
	tree  int
}

func (s sifting) run() {
	for s.tree = range outcomes {
		s.visit(s.sieve.trees[s.tree])
	}
}

// settled reports whether the present tree has nothing to add to the reason for a miss.
func (s *sifting) settled() bool {
	return s.tree > 0 && slices.Contains(outcomes[:s.tree+1], s.query.Miss)
}

func (s *sifting) visit(tree []stay) {
	items := &s.sieve.items
	for ; len(tree) > 0; tree = tree[:len(tree)/2] {
		root := &tree[len(tree)/2]
		if s.at < root.earliest || s.at > root.latest || s.settled() || !s.couldWin(items.item(root.narrowest)) {
			return
		}
		item := items.item(root.item)
		holds := root.from <= s.at && s.at <= root.to
		if s.point != nil {
			if items.span(root.highest).to.compare(s.point) < 0 {
				return
			}
			if spanOf(item.entry).from.compare(s.point) > 0 {
				continue
			}
			holds = holds && spanOf(item.entry).to.compare(s.point) >= 0
		}
		s.visit(tree[len(tree)/2+1:])
		if holds && !s.settled() && s.couldWin(item) {
			s.tryItem(s.entry, item)
		}
	}
}
