package table

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"example.com/garnish/internal/base/prefetch"
	"example.com/garnish/internal/data/event"
)

const (
	logMagic = "GRNSHROW"
	logStart = int64(len(logMagic))

	chunkShift = 22
	chunkBytes = 1 << chunkShift
	chunkSlack = 8 << 10
)

// chunks holds a log in memory. Chunk i has the whole of every record that starts
// in the i-th stretch of chunkBytes, so the last may overhang. A chunk that is too
// short is replaced by a longer copy in a new list.
type chunks [][]byte

func (c chunks) from(offset int64) []byte { return c[offset>>chunkShift][offset&(chunkBytes-1):] }

// recordLog is an append-only sequence of records, in memory, in a file or in
// both, at the same offsets. One goroutine appends; any may read a record whose
// offset it learnt from a slot, a link or a view's mark.
type recordLog struct {
	memory atomic.Pointer[chunks] // nil once the records are only in the file
	file   *appendFile            // set before memory becomes nil
	front  atomic.Pointer[front]  // what is still in memory after that, or nil
	kept   bool                   // the file outlives the process, so records carry checksums

	// The rest belongs to the writer.
	folder  *folder
	budget  *Budget
	size    int64
	held    int64 // bytes taken from the budget
	encoded []byte
}

// front is the start of a log that has outgrown memory. With it, a table that is
// a little too large is only a little slower.
type front struct {
	chunks
	end int64
}

// append stores a record and sets its offset and size.
func (l *recordLog) append(r *record) error {
	if l.kept {
		r.flags |= hasChecksum
	}
	r.measure()
	r.offset = l.size
	if r.offset+int64(r.size) > offsetMask {
		return errors.New("it has outgrown 1 TiB; shard it, or limit its history with retain")
	}
	var encoded []byte
	if room := l.room(r.offset, r.size); room != nil {
		encoded = r.appendTo(room[:0])
	} else {
		if err := l.overflow(); err != nil {
			return err
		}
		l.encoded = r.appendTo(l.encoded[:0])
		encoded = l.encoded
	}
	l.size += int64(r.size)
	if l.file == nil {
		return nil
	}
	return l.file.append(encoded)
}

// room returns the memory for a record, or nil if the budget has none.
func (l *recordLog) room(offset int64, size int) []byte {
	memory := l.memory.Load()
	if memory == nil {
		return nil
	}
	number := int(offset >> chunkShift)
	start := int(offset & (chunkBytes - 1))
	var old []byte
	if number < len(*memory) {
		old = (*memory)[number]
	}
	if start+size <= len(old) {
		return old[start : start+size]
	}
	length := chunkBytes + chunkSlack
	if number == 0 && len(old) < chunkBytes/4 {
		length = max(2*len(old), 512)
	}
	length = max(length, start+size)
	if !l.budget.takeForRows(l.held, int64(length-len(old))) {
		return nil
	}
	l.held += int64(length - len(old))
	grown := make(chunks, number+1)
	copy(grown, *memory)
	grown[number] = make([]byte, length)
	prefetch.HugePages(grown[number])
	copy(grown[number], old)
	l.memory.Store(&grown)
	return grown[number][start : start+size]
}

// overflow sends further records to the file only.
func (l *recordLog) overflow() error {
	memory := l.memory.Load()
	if memory == nil {
		return nil
	}
	if l.file == nil {
		if err := l.copyToScratch(*memory); err != nil {
			return fmt.Errorf("moving rows to disk: %w", err)
		}
	}
	l.front.Store(&front{*memory, l.size})
	l.memory.Store(nil)
	return nil
}

// spill leaves all the records in the file only.
func (l *recordLog) spill() error {
	if err := l.overflow(); err != nil {
		return err
	}
	l.front.Store(nil)
	l.budget.release(l.held)
	l.budget.collect(l.held)
	l.held = 0
	return nil
}

func (l *recordLog) copyToScratch(memory chunks) error {
	scratch, err := l.folder.scratch()
	if err != nil {
		return err
	}
	out := &appendFile{file: scratch, buffer: []byte(logMagic)}
	var r record
	for offset := logStart; offset < l.size; offset += int64(r.size) {
		data := memory.from(offset)
		r.decode(data, offset)
		if err := out.append(data[:r.size]); err != nil {
			return errors.Join(err, scratch.close())
		}
	}
	l.file = out
	return nil
}

// load copies the file's records into memory, as far as the budget allows.
func (l *recordLog) load() error {
	copied := recordLog{budget: l.budget}
	copied.memory.Store(new(chunks))
	for r, err := range l.scan(logStart, l.size) {
		if err != nil {
			l.budget.release(copied.held)
			return err
		}
		room := copied.room(r.offset, r.size)
		if room == nil {
			l.held = copied.held
			l.front.Store(&front{*copied.memory.Load(), r.offset})
			return nil
		}
		r.appendTo(room[:0])
	}
	l.held = copied.held
	l.memory.Store(copied.memory.Load())
	return nil
}

// read decodes the record at offset, which is about sizeGuess bytes long.
func (l *recordLog) read(r *record, offset int64, sizeGuess int, arena *event.Arena) error {
	if memory := l.memory.Load(); memory != nil {
		r.decode(memory.from(offset), offset)
		return nil
	}
	if front := l.front.Load(); front != nil && offset < front.end {
		r.decode(front.from(offset), offset)
		return nil
	}
	for size := sizeGuess; ; size = r.size {
		data, err := l.file.read(arena.Alloc(size), offset)
		if err != nil {
			return err
		}
		if l.decodeStored(r, data, offset) {
			return nil
		}
		if len(data) < size || r.size <= size {
			return l.badRecord(offset)
		}
	}
}

func (l *recordLog) decodeStored(r *record, data []byte, offset int64) bool {
	return r.decode(data, offset) && (!l.kept || checksumMatches(data[:r.size]))
}

func (l *recordLog) badRecord(offset int64) error {
	return damaged(l.file.Name(), fmt.Sprintf("the record at byte %d is not as it was written", offset))
}

// scan yields the records between two offsets. Each is valid until the next.
func (l *recordLog) scan(from, to int64) iter.Seq2[*record, error] {
	return func(yield func(*record, error) bool) {
		var r record
		var buffer, ahead []byte
		for offset := from; offset < to; offset += int64(r.size) {
			if memory := l.memory.Load(); memory != nil {
				r.decode(memory.from(offset), offset)
			} else {
				for !l.decodeStored(&r, ahead, offset) {
					size := int(min(int64(max(r.size, bufferBytes)), to-offset))
					if size <= len(ahead) {
						yield(nil, l.badRecord(offset))
						return
					}
					buffer = slices.Grow(buffer[:0], size)[:size]
					var err error
					ahead, err = l.file.read(buffer, offset)
					if err != nil {
						yield(nil, err)
						return
					}
				}
				ahead = ahead[r.size:]
			}
			if !yield(&r, nil) {
				return
			}
		}
	}
}
