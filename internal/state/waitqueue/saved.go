package waitqueue

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
)

// This file stores and loads what a queue keeps in memory: its header and its
// groups, both of which are lists of varints.

// maxGroups is more groups than lie between the ends of any real queue.
const maxGroups = 1 << 24

func hashScheme(scheme string) uint64 { return xxhash.Sum64String(scheme) }

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// numbers reads varints. Where there is none it gives 0, and becomes bad.
type numbers struct {
	rest []byte
	bad  bool
}

func (n *numbers) next() uint64 {
	number, skip := binary.Uvarint(n.rest)
	if skip <= 0 {
		n.rest, n.bad = nil, true
		return 0
	}
	n.rest = n.rest[skip:]
	return number
}

func (q *Queue) storeHeader() {
	x := &q.index
	header := appendNumbers(q.buffer[:0], version, q.scheme, q.tail().number, uint64(q.saved.fragments),
		uint64(x.foreignTo), uint64(x.openFrom), uint64(len(x.runs)))
	for _, r := range x.runs {
		header = appendNumbers(header, uint64(r.from), uint64(r.to), uint64(r.count), uint64(r.stored))
	}
	for _, p := range q.nudged {
		header = appendNumbers(header, uint64(p))
	}
	q.buffer = header
	q.local.Set(q.pieceOf(kindHeader), header)
}

func (q *Queue) storeGroups() {
	for _, number := range q.changedGroups {
		g := q.group(number)
		piece := q.numberedPiece(kindGroup, number)
		g.changed = false
		if g.count == 0 {
			q.local.Delete(piece)
			q.dropGroup(number)
			continue
		}
		q.buffer = q.buffer[:0]
		for i := range g.pages {
			if page := &g.pages[i]; !page.live.empty() {
				earliest := event.NoTime
				if page.earliest.known {
					earliest = page.earliest.time
				}
				q.buffer = appendNumbers(q.buffer, uint64(i), uint64(page.liveBytes), uint64(page.storedBytes), uint64(earliest))
				q.buffer = appendNumbers(q.buffer, page.live[:]...)
			}
		}
		q.local.Set(piece, q.buffer)
	}
	q.changedGroups = q.changedGroups[:0]
}

func (q *Queue) load() {
	header := numbers{rest: bytes.Clone(q.local.Get(q.pieceOf(kindHeader)))}
	if header.rest == nil {
		return
	}
	if err := wire.CheckVersion("the wait buffer", header.next(), version); err != nil {
		q.fail(err)
		return
	}
	x := &q.index
	scheme := header.next()
	q.loadTail(header.next(), header.next())
	x.foreignTo = Position(header.next())
	x.openFrom = Position(header.next())
	for runs := header.next(); runs > 0 && !header.bad; runs-- {
		x.runs = append(x.runs, run{from: Position(header.next()), to: Position(header.next()), count: int64(header.next()), stored: int64(header.next())})
	}
	if scheme != q.scheme {
		x.foreignTo = q.tail().next()
	}
	q.loadGroups()
	for len(header.rest) > 0 {
		q.Wake(Position(header.next()))
	}
	if header.bad {
		q.fail(errDamaged)
	}
	q.loadOpenRun()
}

func (q *Queue) loadTail(number, fragments uint64) {
	tail := q.tail()
	tail.number = number
	for i := range min(fragments, pageSlots) {
		tail.data = append(tail.data, q.local.Get(q.numberedPiece(kindFragment, i))...)
	}
	q.saved = (savedTail{fragments: int(fragments), bytes: len(tail.data)})
	if fragments > pageSlots || !tail.scan() {
		q.fail(errDamaged)
	}
}

func (q *Queue) loadGroups() {
	prefix := []byte{q.name, kindGroup}
	for piece, value := range q.local.Pieces(prefix) {
		suffix, ours := bytes.CutPrefix(piece, prefix)
		if !ours {
			return
		}
		if len(suffix) != 8 || !q.loadGroup(binary.BigEndian.Uint64(suffix), numbers{rest: value}) {
			q.fail(errDamaged)
			return
		}
	}
}

func (q *Queue) loadGroup(number uint64, stored numbers) (ok bool) {
	if len(q.groups) > 0 && number-q.firstGroup > maxGroups {
		return false
	}
	g := q.makeGroup(number)
	for len(stored.rest) > 0 {
		page := &g.pages[stored.next()%groupPages]
		page.liveBytes = uint32(stored.next())
		page.storedBytes = uint32(stored.next())
		earliest := event.Time(stored.next())
		page.earliest = minTime{time: earliest, known: earliest != event.NoTime}
		for i := range page.live {
			page.live[i] = stored.next()
			g.count += bits.OnesCount64(page.live[i])
		}
		q.bytes += int64(page.liveBytes)
	}
	q.count += int64(g.count)
	return !stored.bad
}

func (q *Queue) loadOpenRun() {
	x := &q.index
	if !q.hasNeeds() {
		return
	}
	for p, more := q.seek(x.openFrom, false); more && q.Err() == nil; p, more = q.seek(p+1, false) {
		x.openCount++
		_, needs, ok := cutRecord(q.record(p))
		for ok && len(needs) > 0 {
			need, rest, whole := cutNeed(needs)
			x.add(p, need, needs[:len(needs)-len(rest)])
			needs, ok = rest, whole
		}
		if !ok {
			q.fail(errDamaged)
		}
	}
}

// hasNeeds spares a queue that nothing is looked up in from reading its pages.
func (q *Queue) hasNeeds() bool { return q.scheme != hashScheme("") }
