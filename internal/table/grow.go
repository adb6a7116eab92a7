package table

import (
	"errors"
	"fmt"

	"example.com/garnish/internal/data/event"
)

// makeRoom makes sure that one more key fits in the slots.
func (g *generation) makeRoom() {
	if g.Entries >= g.slots.capacity() && g.err == nil {
		g.grow()
	}
}

// grow replaces the slots by more. Views keep the old ones, which cover their marks.
func (g *generation) grow() {
	wanted := g.slots.count * 2
	if g.slots.file != nil {
		wanted *= 2 // filling slots on disk is slow, and room there is cheap
	}
	g.rebuildSlots(g.slots.count+g.slots.count/8, max(wanted, g.hintedSlots()))
}

// hintedSlots is how many slots the rest of the source seems to need, or 0. A hint
// is believed a step at a time, since most of the source may be filtered out.
func (g *generation) hintedSlots() uint64 {
	const fairSample, boldestStep, slotsPerKey = 1000, 32, 1.7
	slotsAt := func(growth float64) uint64 {
		return uint64(float64(g.Entries) * min(growth, boldestStep) * slotsPerKey)
	}
	switch {
	case g.Entries <= fairSample:
		return 0
	case g.sizeHint > g.bodyBytes:
		return slotsAt(float64(g.sizeHint) / float64(g.bodyBytes+1))
	case g.rowsAhead > 0: // they may all repeat earlier keys
		return min(slotsAt(1+float64(g.rowsAhead)/float64(g.Keys)), uint64(g.budget.speculativeBytes()/slotBytes))
	}
	return 0
}

// trim gives back the memory that a wrong hint took, once no more rows are
// expected, and reports whether it did. Doubling never leaves so many slots.
func (g *generation) trim() bool {
	if g.rowsAhead > 0 || g.err != nil || int64(len(g.slots.memory)) <= 3*g.Entries+2*sparseSlots {
		return false
	}
	wanted := uint64(2*g.Entries + sparseSlots)
	g.rebuildSlots(wanted*2/3, wanted)
	return true
}

// rebuildSlots enters the whole log into new slots, from least to wanted of them.
func (g *generation) rebuildSlots(needed, wanted uint64) {
	g.err = g.allocateSlots(needed, wanted)
	if g.err == nil {
		g.replay(logStart)
	}
}

// allocateSlots gives the generation empty slots, from least to wanted of them.
// To keep them in memory it will move the rows to disk.
func (g *generation) allocateSlots(needed, wanted uint64) error {
	freed := g.slots.heldBytes()
	g.slots = new(slots)
	g.budget.release(freed)
	g.budget.collect(freed)
	granted := g.budget.take(int64(wanted)*slotBytes, int64(wanted)*slotBytes)
	if granted == 0 {
		if err := g.log.spill(); err != nil {
			return err
		}
		granted = g.budget.take(int64(needed)*slotBytes, int64(wanted)*slotBytes)
	}
	if granted > 0 {
		g.slots = newMemorySlots(uint64(granted / slotBytes))
		return nil
	}
	scratch, err := g.folder.scratch()
	if err != nil {
		return fmt.Errorf("moving the index to disk: %w", err)
	}
	if err := scratch.Truncate(int64(wanted) * slotBytes); err != nil {
		return errors.Join(err, scratch.close())
	}
	g.slots = &slots{count: wanted, file: scratch}
	return nil
}

// replay enters the records from an offset on into slots that have all before it.
// A record names the one it displaced, so no keys are compared and the log is
// only read in order.
func (g *generation) replay(from int64) {
	var group replayGroup
	for rec, err := range g.log.scan(from, g.log.size) {
		g.err = err
		if err == nil && group.add(g.seed.hash(rec.key), rec) == groupSize {
			g.err = group.enter(g)
		}
		if g.err != nil {
			return
		}
	}
	g.err = group.enter(g)
}

type replayGroup struct {
	count    int
	hashes   [groupSize]uint64
	values   [groupSize]slot
	previous [groupSize]int64
	arena    event.Arena // for slots that are on disk
}

func (r *replayGroup) add(hash uint64, rec *record) int {
	r.hashes[r.count], r.values[r.count], r.previous[r.count] = hash, makeSlot(hash, rec), rec.previous
	r.count++
	return r.count
}

func (r *replayGroup) enter(g *generation) error {
	g.slots.warm(r.hashes[:r.count])
	r.arena.Reset()
	for i, hash := range r.hashes[:r.count] {
		p := g.slots.probe(hash)
		s, err := p.slot(&r.arena)
		for s != 0 && s.offset() != r.previous[i] {
			p.advance()
			s, err = p.slot(&r.arena)
		}
		if err != nil {
			return err
		}
		if err := g.slots.store(p.position, r.values[i]); err != nil {
			return err
		}
	}
	r.count = 0
	return nil
}
