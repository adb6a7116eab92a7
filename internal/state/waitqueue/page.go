package waitqueue

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"

	"example.com/garnish/internal/data/event"
)

const (
	// pageBytes leaves a page, once packed, big enough for the store to keep out of compactions.
	pageBytes = 64 << 10
	// minShrunkBytes is the size below which a page is not worth rewriting.
	minShrunkBytes = 2 << 10
	cachedPages    = 32
	cachedBytes    = 4 << 20
)

// image is the content of a page: a record for each slot, after its length.
// The record of an item that has left may be empty.
type image struct {
	number uint64
	data   []byte
	starts []uint32 // by slot
}

// savedTail says how much the store has of the first unsaved page. Each flush
// adds a fragment with what is new, so a trickle of items rewrites nothing.
type savedTail struct{ fragments, bytes int }

func (m *image) full() bool     { return len(m.starts) == pageSlots || len(m.data) >= pageBytes }
func (m *image) next() Position { return positionOf(m.number, len(m.starts)) }

func (m *image) add(item Item, needs []byte) (size int) {
	size = recordSize(item, needs)
	m.starts = append(m.starts, uint32(len(m.data)))
	m.data = appendRecord(binary.AppendUvarint(m.data, uint64(size)), item, needs)
	return size
}

func (m *image) dropLast() {
	last := len(m.starts) - 1
	m.data, m.starts = m.data[:m.starts[last]], m.starts[:last]
}

func (m *image) record(slot int) []byte {
	if slot >= len(m.starts) {
		return nil
	}
	record, _, _ := event.CutSized(m.data[m.starts[slot]:])
	return record
}

// unpack reads a stored page, which is one S2 block. Packing pages before the
// store sees them spares its log, and a changelog, two thirds of their bytes.
func (m *image) unpack(stored []byte) bool {
	const maxPageBytes = 1 << 30
	size, err := s2.DecodedLen(stored)
	if err != nil || size > maxPageBytes {
		return false
	}
	m.data, err = s2.Decode(m.data[:cap(m.data)], stored)
	return err == nil
}

// scan finds the records in data, and reports whether they are whole.
func (m *image) scan() bool {
	m.starts = m.starts[:0]
	for start := 0; start < len(m.data); {
		_, rest, ok := event.CutSized(m.data[start:])
		if !ok || len(m.starts) == pageSlots {
			return false
		}
		m.starts = append(m.starts, uint32(start))
		start = len(m.data) - len(rest)
	}
	return true
}

// squeeze empties the records that are not in live.
func (m *image) squeeze(live *slots) {
	size := 0
	for slot := range m.starts {
		var record []byte
		if live.has(slot) {
			record = m.record(slot)
		}
		m.starts[slot] = uint32(size)
		size = len(event.AppendSized(m.data[:size], record))
	}
	m.data = m.data[:size]
}

func (q *Queue) tail() *image { return q.unsaved[len(q.unsaved)-1] }

// record returns nil, and fails the queue, if there is no item at p.
func (q *Queue) record(p Position) []byte {
	if q.has(p) {
		if record := q.image(p.page()).record(p.slot()); len(record) >= recordHeadBytes {
			return record
		}
	}
	q.fail(errDamaged)
	return nil
}

func (q *Queue) image(number uint64) *image {
	if at := number - q.unsaved[0].number; at < uint64(len(q.unsaved)) {
		return q.unsaved[at]
	}
	for i, m := range q.cache {
		if m.number == number {
			copy(q.cache[1:], q.cache[:i])
			q.cache[0] = m
			return m
		}
	}
	m := q.spareImage(number)
	if !m.unpack(q.local.Get(q.numberedPiece(kindPage, number))) || !m.scan() {
		q.fail(errDamaged)
	}
	q.remember(m)
	return m
}

func (q *Queue) remember(m *image) {
	q.cache = slices.Insert(q.cache, 0, m)
	size := 0
	for i, m := range q.cache {
		size += cap(m.data)
		if i == cachedPages || i > 1 && size > cachedBytes {
			q.cache = slices.Delete(q.cache, i, len(q.cache))
			return
		}
	}
}

// spareImage returns an empty image, with the memory of a cached one if that is
// about to be forgotten.
func (q *Queue) spareImage(number uint64) *image {
	if len(q.cache) < cachedPages {
		return &image{number: number}
	}
	m := q.cache[cachedPages-1]
	q.cache = slices.Delete(q.cache, cachedPages-1, cachedPages)
	if cap(m.data) > 2*pageBytes {
		m.data = nil
	}
	*m = image{number: number, data: m.data[:0], starts: m.starts[:0]}
	return m
}

func (q *Queue) storeFullPages() {
	full := len(q.unsaved) - 1
	if full == 0 {
		return
	}
	q.deleteFragments()
	for _, m := range q.unsaved[:full] {
		if page := q.page(m.number); page != nil && !page.live.empty() {
			q.storePage(m)
			q.remember(m)
		}
	}
	q.unsaved = slices.Delete(q.unsaved, 0, full)
}

func (q *Queue) storePage(m *image) {
	_, page := q.edit(m.number)
	page.storedBytes = uint32(len(m.data))
	if page.thin() {
		m.squeeze(&page.live)
		page.storedBytes = uint32(len(m.data))
	}
	q.packed = s2.Encode(q.packed[:cap(q.packed)], m.data) //nolint:staticcheck // stored pages are in this format
	q.local.Set(q.numberedPiece(kindPage, m.number), q.packed)
}

// shrinkPage keeps a few items that wait long from pinning many that have left.
// A page with woken items is likely to be empty soon, and is left until then.
func (q *Queue) shrinkPage(number uint64) {
	switch _, page := q.edit(number); {
	case !page.thin():
	case page.live.empty():
		q.local.Delete(q.numberedPiece(kindPage, number))
		page.storedBytes = 0
	case page.storedBytes >= minShrunkBytes && page.woken.empty():
		if m := q.image(number); q.Err() == nil {
			q.storePage(m)
		}
	}
}

func (q *Queue) storeFragment() {
	if fresh := q.tail().data[q.saved.bytes:]; len(fresh) > 0 {
		q.local.Set(q.numberedPiece(kindFragment, uint64(q.saved.fragments)), fresh)
		q.saved = savedTail{fragments: q.saved.fragments + 1, bytes: len(q.tail().data)}
	}
}

func (q *Queue) deleteFragments() {
	for i := range q.saved.fragments {
		q.local.Delete(q.numberedPiece(kindFragment, uint64(i)))
	}
	q.saved = savedTail{}
}
