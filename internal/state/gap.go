package state

import (
	"bytes"
	"slices"
)

// A step that takes a key's pieces from the front leaves tombstones there, if they were stored.
// Its next search for the first piece would step over them all again. So a region remembers
// some stretches that scans have found to hold no value.

const (
	// minGapTombstones is the fewest that are worth remembering.
	minGapTombstones = 2
	maxGapsOfRow     = 4
	maxRowsWithGaps  = 1 << 10
)

// A gap is the stored keys of one row from one up to another, which is left out. None has a value.
type gap struct{ from, to []byte }

func (g *gap) contains(key []byte) bool {
	return bytes.Compare(g.from, key) <= 0 && bytes.Compare(key, g.to) < 0
}

// gaps has them by the hash of their row.
type gaps map[uint64][]*gap

// at returns the gap that a key is in, or nil.
func (all gaps) at(k hashedKey) *gap {
	for _, g := range all[k.hash] {
		if g.contains(k.key) {
			return g
		}
	}
	return nil
}

// noteValue ends the gaps that a key was in.
func (all gaps) noteValue(k hashedKey) {
	for _, g := range all[k.hash] {
		if g.contains(k.key) {
			g.to = append(g.to[:0], k.key...)
		}
	}
}

func (r *region) addGap(from []byte, to hashedKey) {
	if r.gaps == nil || len(r.gaps) >= maxRowsWithGaps {
		r.gaps = gaps{}
	}
	ofRow := r.gaps[to.hash]
	ofRow = ofRow[max(len(ofRow)+1-maxGapsOfRow, 0):]
	r.gaps[to.hash] = append(ofRow, &gap{from: slices.Clone(from), to: slices.Clone(to.key)})
}

// skipGaps has a scan go on from the end of any gap that it is in, and returns that gap or nil.
func (c *scan) skipGaps() (last *gap) {
	if !c.inRow || c.region.gaps == nil {
		return nil
	}
	for g := c.region.gaps.at(c.at); g != nil; g = c.region.gaps.at(c.at) {
		c.at.key = append(c.at.key[:0], g.to...)
		last = g
	}
	return last
}

// noteTombstones follows a step that has passed so many, from the end of a gap or else from start.
func (c *scan) noteTombstones(count int, after *gap) {
	switch {
	case count > 0 && after != nil:
		after.to = append(after.to[:0], c.at.key...)
	case count >= minGapTombstones && c.inRow:
		c.region.addGap(c.start, c.at)
	}
}
