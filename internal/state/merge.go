package state

import (
	"bytes"
	"slices"

	"example.com/garnish/internal/state/segment"
)

// A lookup asks every layer whose keys span its own, so layers of about one size are merged
// once there are a few such. A record is then written once for each time that the state grows
// that many times. Layers that follow each other, as timers' do, are merged only to save files.
const (
	overlappingFanIn = 6
	disjointFanIn    = 32
	// maxLayers is where commits wait for merges.
	maxLayers = 4 * disjointFanIn
)

// A merge makes one layer of some that are next to each other.
type merge struct {
	*job
	inputs []*layer
}

type layerTotal struct{ bytes, records, tombstones int64 }

func totalOf(layers []*layer) (total layerTotal) {
	for _, l := range layers {
		total.bytes += l.Bytes
		total.records += l.Records
		total.tombstones += l.Tombstones
	}
	return total
}

// isGarbage reports that half of the values have been deleted, given further tombstones.
func (t layerTotal) isGarbage(tombstones int64) bool {
	return t.tombstones+tombstones > 0 && 2*(t.tombstones+tombstones) >= t.records-t.tombstones
}

// tendLayers takes in the jobs that are done, and starts the merge that is due.
// The undo log must be empty.
func (r *region) tendLayers() {
	if r.flush != nil && r.flush.isDone() {
		r.awaitFlush()
	}
	for i, m := range slices.Backward(r.merges) {
		if m.isDone() || len(r.layers) >= maxLayers {
			r.awaitMerge(i)
		}
	}
	if r.store.err != nil {
		return
	}
	for i, l := range slices.Backward(r.layers) {
		if l.isEmpty() && !l.merging {
			r.replaceLayers(i, i+1)
		}
	}
	if inputs := r.chooseMerge(); inputs != nil {
		r.startMerge(slices.Clone(inputs))
	}
}

// chooseMerge returns the newest layers, from some place on, or nil.
func (r *region) chooseMerge() []*layer {
	from := len(r.layers)
	for from > 0 && !r.layers[from-1].merging {
		from--
	}
	idle := r.layers[from:]
	if len(idle) == 0 {
		return nil
	}
	if from == 0 && totalOf(idle).isGarbage(0) {
		return idle
	}
	if inputs := tier(overlappingNewest(idle), overlappingFanIn); inputs != nil {
		return inputs
	}
	return tier(idle, disjointFanIn)
}

// overlappingNewest returns the last layers, as far back as they reach into the very last.
func overlappingNewest(layers []*layer) []*layer {
	from := len(layers) - 1
	first := layers[from].First()
	for from > 0 && bytes.Compare(layers[from-1].Last, first) >= 0 {
		from--
	}
	return layers[from:]
}

// tier returns at least fanIn of the last layers, of which the first is not much more than its share.
func tier(layers []*layer, fanIn int) []*layer {
	for ; len(layers) >= fanIn; layers = layers[1:] {
		if layers[0].Bytes*int64(fanIn-1) <= totalOf(layers[1:]).bytes*3/2 {
			return layers
		}
	}
	return nil
}

func (r *region) startMerge(inputs []*layer) {
	floors := make([][]byte, len(inputs))
	for i, l := range inputs {
		l.merging = true
		floors[i] = l.floor()
	}
	keepsTombstones := inputs[0] != r.layers[0]
	records := func(add func(key, value []byte) error) error {
		return mergeLayers(inputs, floors, keepsTombstones, add)
	}
	r.merges = append(r.merges, &merge{job: r.startJob(r.store.db.merges, totalOf(inputs).records, records), inputs: inputs})
}

func mergeLayers(layers []*layer, floors [][]byte, keepsTombstones bool, add func(key, value []byte) error) error {
	cursors := make([]*segment.Cursor, len(layers))
	for i, l := range layers {
		cursors[i] = l.NewCursor(nil)
		cursors[i].Seek(floors[i], nil)
	}
	for key, value := range segment.Merge(cursors) {
		if value == nil && !keepsTombstones {
			continue
		}
		if err := add(key, value); err != nil {
			return err
		}
	}
	for _, c := range cursors {
		if c.Err() != nil {
			return c.Err()
		}
	}
	return nil
}

func (r *region) awaitMerge(index int) {
	m := r.merges[index]
	<-m.done
	r.merges = slices.Delete(r.merges, index, index+1)
	r.store.fail(m.err)
	if m.err != nil {
		return
	}
	from := slices.Index(r.layers, m.inputs[0])
	r.replaceLayers(from, from+len(m.inputs), r.newLayer(m.segment, m.number, m.floor()))
}

// floor returns, for timers, a key before which all of the inputs' have gone by now.
func (m *merge) floor() []byte {
	if m.inputs[0].front == nil {
		return nil
	}
	if least := leastFront(m.inputs); least != nil {
		return least.Key
	}
	return append(slices.Clone(m.segment.Last), 0)
}
