package table

import (
	"bytes"
	"iter"

	"example.com/garnish/internal/data/event"
)

// reader finds records as they stood at one mark. After its first error it finds
// nothing more, so a walk ends by itself and the caller checks err once.
type reader struct {
	*view
	arena *event.Arena // for what is read from disk
	err   error
}

func (r *reader) read(offset int64) (rec record) {
	const sizeGuess = 256
	r.readInto(&rec, offset, sizeGuess)
	return rec
}

func (r *reader) readInto(rec *record, offset int64, sizeGuess int) {
	if offset != 0 && r.err == nil {
		r.err = r.log.read(rec, offset, sizeGuess, r.arena)
		if r.err == nil {
			return
		}
	}
	*rec = record{}
}

// locate finds a key's slot and sets head to the record in it, whatever the mark.
// For a new key, the slot is the empty one that it would take. kind is isPosting or 0.
func (r *reader) locate(head *record, key []byte, kind flags, hash uint64) (position uint64) {
	for p := r.slots.probe(hash); r.err == nil; p.advance() {
		var s slot
		s, r.err = p.slot(r.arena)
		if s == 0 {
			position = p.position
			break
		}
		if s.mayHold(hash) {
			r.readInto(head, s.offset(), s.minSize()+4)
			if head.flags&isPosting == kind && bytes.Equal(head.key, key) {
				return p.position
			}
		}
	}
	*head = record{}
	return position
}

// find returns a key's last record before the mark.
func (r *reader) find(key []byte, kind flags) (head record) {
	r.locate(&head, key, kind, r.seed.hash(key))
	for head.offset >= r.mark {
		head = r.read(head.previous)
	}
	return head
}

// latest returns the version with the greatest time, given its key's last record.
func (r *reader) latest(head record) record {
	if head.is(isUnsorted) && head.jump != 0 {
		return r.read(head.jump)
	}
	return head
}

// body returns a row's JSON.
func (r *reader) body(row *record) []byte {
	if row.link == 0 {
		return row.body
	}
	return r.read(row.link).body
}

// records yields what was written between two marks, and resets the arena before each.
func (r *reader) records(from, to int64) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for rec, err := range r.log.scan(from, to) {
			if r.err == nil {
				r.err = err
			}
			r.arena.Reset()
			if r.err != nil || !yield(rec) {
				return
			}
		}
	}
}

// heads yields the last record of each row key, in the order that the keys were
// first written.
func (r *reader) heads() iter.Seq[record] {
	return func(yield func(record) bool) {
		for first := range r.records(logStart, r.mark) {
			if !first.isFirstRow() {
				continue
			}
			head := *first
			if r.Rewritten {
				head = r.find(first.key, 0)
			}
			if r.err != nil || !yield(head) {
				return
			}
		}
	}
}
