package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"example.com/garnish/internal/data/event"
)

// rangeRun is a set of ranges that never changes once sealed. Its nodes are sorted
// by lower bound and read as a balanced tree, the middle of any stretch being its
// root. An index is a few runs, each more than twice the size of the next, so a
// commit adds ranges without copying those that earlier views share.
type rangeRun struct {
	data  []byte // items: the sizes of entry and key, then both
	nodes []rangeNode
}

// rangeNode holds offsets into the run's data.
type rangeNode struct {
	item      uint32
	highest   uint32 // the item in this subtree with the greatest upper bound
	narrowest uint32 // the item in this subtree that would win over the others
}

const (
	rangeNodeBytes = 12
	maxRangeBytes  = 1<<32 - 1
)

// rangeItem is an index entry and the key of the row that had it. Where all have
// the same entry, as the postings in a list do, it is left empty.
type rangeItem struct{ entry, key []byte }

func (a rangeItem) beats(b rangeItem, keyParts int) bool {
	if len(a.entry) > 0 {
		if order := spanOf(a.entry).compareWidth(spanOf(b.entry)); order != 0 {
			return order < 0
		}
	}
	return event.CompareKeys(a.key, b.key, keyParts) < 0
}

func (a rangeItem) equals(b rangeItem) bool {
	return bytes.Equal(a.key, b.key) && bytes.Equal(a.entry, b.entry)
}

func (r *rangeRun) add(item rangeItem) {
	r.nodes = append(r.nodes, rangeNode{item: uint32(len(r.data))})
	r.data = binary.AppendUvarint(binary.AppendUvarint(r.data, uint64(len(item.entry))), uint64(len(item.key)))
	r.data = append(append(r.data, item.entry...), item.key...)
}

func (r *rangeRun) item(offset uint32) rangeItem {
	data := r.data[offset:]
	entrySize, n := binary.Uvarint(data)
	keySize, m := binary.Uvarint(data[n:])
	data = data[n+m:]
	return rangeItem{data[:entrySize], data[entrySize:][:keySize]}
}

func (r *rangeRun) span(offset uint32) span { return spanOf(r.item(offset).entry) }

// sealOnto returns runs with r added, leaving the given list as it was.
func (r *rangeRun) sealOnto(runs []*rangeRun, keyParts int) []*rangeRun {
	for len(runs) > 0 && len(runs[len(runs)-1].nodes) <= 2*len(r.nodes) {
		last := runs[len(runs)-1]
		for _, node := range last.nodes {
			r.add(last.item(node.item))
		}
		runs = runs[:len(runs)-1]
	}
	slices.SortFunc(r.nodes, func(a, b rangeNode) int { return r.span(a.item).from.compare(r.span(b.item).from) })
	r.summarize(r.nodes, keyParts)
	return append(slices.Clip(runs), r)
}

// summarize fills in a subtree and returns its root.
func (r *rangeRun) summarize(nodes []rangeNode, keyParts int) rangeNode {
	middle := len(nodes) / 2
	root := &nodes[middle]
	root.highest, root.narrowest = root.item, root.item
	for _, side := range [2][]rangeNode{nodes[:middle], nodes[middle+1:]} {
		if len(side) > 0 {
			r.include(root, r.summarize(side, keyParts), keyParts)
		}
	}
	return *root
}

// include has a node sum up a child's subtree too.
func (r *rangeRun) include(root *rangeNode, child rangeNode, keyParts int) {
	highest := r.item(child.highest)
	if len(highest.entry) > 0 && spanOf(highest.entry).to.compare(r.span(root.highest).to) > 0 {
		root.highest = child.highest
	}
	if r.item(child.narrowest).beats(r.item(root.narrowest), keyParts) {
		root.narrowest = child.narrowest
	}
}

func (s *search) visitRanges() {
	for _, domain := range s.Shapes[s.index.number] {
		if fitsDomain(s.query.Key, domain) {
			point := s.arena.Keep(appendBound(s.arena.Tail(), s.query.Key, domain))
			for i, run := range s.ranges[s.index.number] {
				s.visitRun(i, run, point)
			}
		}
	}
}

func (s *search) visitRun(position int, run *rangeRun, point bound) {
	name := s.arena.Keep(append(s.index.appendNumber(s.arena.Tail()), byte(position)))
	l, wasteBefore := list{name: name, entry: name[:len(name)-1], run: run}, s.waste()
	if sieve := s.sieveOf(l); sieve != nil {
		sifting{search: s, sieve: sieve, point: point}.run()
	} else {
		s.visitSubtree(run, run.nodes, point)
	}
	s.countWaste(l, s.waste()-wasteBefore)
}

// visitSubtree tries the ranges that hold point. It goes from the latest start
// back, since those tend to be narrowest, and skips what cannot beat the best.
func (s *search) visitSubtree(run *rangeRun, nodes []rangeNode, point bound) {
	for ; len(nodes) > 0; nodes = nodes[:len(nodes)/2] {
		root := nodes[len(nodes)/2]
		item := run.item(root.item)
		own := spanOf(item.entry)
		if own.from.compare(point) > 0 {
			continue
		}
		if run.span(root.highest).to.compare(point) < 0 || !s.couldWin(run.item(root.narrowest)) {
			return
		}
		s.visitSubtree(run, nodes[len(nodes)/2+1:], point)
		if own.to.compare(point) >= 0 && s.couldWin(item) {
			s.tryItem(nil, item)
		}
	}
}
