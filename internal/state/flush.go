package state

import "example.com/garnish/internal/state/memtable"

// A flush is a table on its way into a segment. It is read meanwhile, but not changed.
type flush struct {
	*job
	table     *memtable.Table
	bytes     int64
	firstFile uint64 // see logging
	leastWord uint64 // of timers: none has a smaller keysort.Word
}

// startFlush gives the region an empty table. There must be no uncommitted change.
func (r *region) startFlush() {
	s := r.store
	r.awaitFlush()
	f := &flush{bytes: r.table.Bytes(), firstFile: r.firstFile}
	if r.kind == kindTimer {
		f.leastWord = r.table.LeastWord()
	}
	f.table = r.detachTable()
	f.job = r.startJob(s.db.flushes, int64(f.table.Len()), f.records)
	r.flush = f
	s.memory.flushingBytes += f.bytes
	s.rotateDue = true // so that a replay can pass over what the segment has
}

func (f *flush) records(add func(key, value []byte) error) error {
	for id := range f.table.Sorted(changed) {
		e := f.table.At(id)
		if err := add(f.table.Key(e), valueIn(f.table, e)); err != nil {
			return err
		}
	}
	return nil
}

// awaitFlush makes a layer of the table that is being flushed, if there is one.
func (r *region) awaitFlush() {
	f := r.flush
	if f == nil {
		return
	}
	<-f.done
	r.endFlush()
	r.store.fail(f.err)
	if f.err == nil {
		r.replaceLayers(len(r.layers), len(r.layers), r.newLayer(f.segment, f.number, nil))
	}
}

func (r *region) endFlush() {
	r.store.memory.flushingBytes -= r.flush.bytes
	r.flush = nil
}
