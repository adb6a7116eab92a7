package table

import (
	"bytes"
	"cmp"
	"iter"

	"example.com/garnish/internal/data/event"
)

// Notes are named values that a table's writers keep for themselves. They are
// entries in the rows' log, so they are committed, kept and moved to disk with
// the rows, and no query sees them.
//
// A note is a posting whose key starts with notePrefix, which is not how any
// index's number is spelt. One with no body has been removed. One that is marked
// as deleted is about something deleted, and is forgotten as deleted keys are.
const notePrefix = "\x80\x00"

// recentBytes is the end of a log whose notes a compaction never forgets.
const recentBytes = 32 << 10

func (r *record) isNote() bool { return r.is(isPosting) && bytes.HasPrefix(r.key, []byte(notePrefix)) }

func (g *generation) noteKey(name []byte) []byte {
	g.entry = append(append(g.entry[:0], notePrefix...), name...)
	return g.entry
}

// Note returns a note's value, committed or not, or nil. After a failure, which
// Commit reports, it finds nothing.
func (w *Writer) Note(name []byte, arena *event.Arena) []byte {
	if w.failure() != nil {
		return nil
	}
	g := w.target
	r := reader{view: g.view, arena: arena}
	note := r.find(g.noteKey(name), isPosting)
	g.err = r.err
	if len(note.body) == 0 {
		return nil
	}
	return note.body
}

// HasNotes reports whether there are any.
func (w *Writer) HasNotes() bool { return w.target != nil && w.target.Notes > 0 }

// SetNote stores a note, or removes it if value is empty.
func (w *Writer) SetNote(name, value []byte) { w.setNote(name, value, 0) }

// SetPassingNote stores a note that may be forgotten, unless the table is Lagging.
func (w *Writer) SetPassingNote(name, value []byte) { w.setNote(name, value, isDeleted) }

func (w *Writer) setNote(name, value []byte, kind flags) {
	if w.failure() == nil {
		w.target.putNote(record{flags: isPosting | kind, key: w.target.noteKey(name), body: value})
	}
}

func (g *generation) putNote(note record) {
	g.arena.Reset()
	g.makeRoom()
	var old record
	hash := g.seed.hash(note.key)
	position := g.locate(&old, note.key, isPosting, hash)
	if bytes.Equal(old.body, note.body) && old.is(isDeleted) == note.is(isDeleted) {
		return
	}
	if len(old.body) > 0 {
		g.countNote(&old, -1)
		g.DeadBytes += int64(old.size)
	}
	note.previous = old.offset
	g.append(&note, position, hash)
	if len(note.body) > 0 {
		g.countNote(&note, 1)
	} else {
		g.DeadBytes += int64(note.size)
	}
}

func (g *generation) countNote(note *record, sign int64) {
	g.Notes += sign
	if note.is(isDeleted) {
		g.PassingBytes += sign * int64(note.size)
	}
}

// Notes yields the names and values of the notes whose names have a prefix, as
// they are now. Each is valid until the next, and the writer may be used meanwhile.
func (w *Writer) Notes(prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if w.failure() != nil {
			return
		}
		r := w.target.snapshot().reader()
		for note := range r.notes(prefix) {
			if !yield(note.key[len(notePrefix):], note.body) {
				break
			}
		}
		w.target.err = cmp.Or(w.target.err, r.err)
	}
}

func (r *reader) notes(prefix []byte) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		if r.Notes == 0 {
			return
		}
		for note := range r.records(logStart, r.mark) {
			wanted := note.isNote() && len(note.body) > 0 && bytes.HasPrefix(note.key[len(notePrefix):], prefix)
			if wanted && r.find(note.key, isPosting).offset == note.offset && !yield(note) {
				return
			}
		}
	}
}

// copyNotes is the part of a compaction that keeps the notes.
func (g *generation) copyNotes(old *reader) {
	for note := range old.notes(nil) {
		recent := note.offset+int64(note.size) > old.mark-recentBytes
		if !note.is(isDeleted) || old.Lagging || recent {
			g.putNote(record{flags: note.flags & (isPosting | isDeleted), key: note.key, body: note.body})
		}
	}
}
