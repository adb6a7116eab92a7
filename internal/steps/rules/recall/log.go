package recall

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// The logs, in the order in which they fill a group.
const (
	rowLog = iota
	eventLog
	logKinds
)

// A log is in these pieces of the task's own, where N is its name (see share.go):
//
//	N            first page, last page
//	N number(8)  a page: the latest time in it (8), and its entries in S2
//
// An entry is the time at which it counts (8), and the stored event as a field.
var logPieceKinds = [logKinds]byte{rowsKind, eventsKind}

const (
	pageBytes = 32 << 10
	timeBytes = 8
)

var errDamaged = errors.New("the events that it keeps are damaged; restore the state from a copy, or start it afresh with --reset")

// log is events in their order of arrival. Only its last page is in memory, and reaches
// the store at the latest in flush. Only add can be rolled back.
type log struct {
	name  []byte
	ctx   *operator.Context
	local *state.Local

	first, last uint64
	firstLatest event.Time // the latest time in the first page, unless that is the last
	open        []byte     // the entries of the last page
	dirty       bool

	lengths         []int // of open, before each add since settle
	undo            func()
	stored, encoded []byte
}

func openLog(name []byte, ctx *operator.Context) (l *log, err error) {
	l = &log{name: slices.Clip(name), ctx: ctx, local: ctx.Space.Local()}
	l.undo = func() {
		top := len(l.lengths) - 1
		l.open = l.open[:l.lengths[top]]
		l.lengths = l.lengths[:top]
	}
	bounds := l.local.Get(l.name)
	l.first, bounds = wire.CutUvarint(bounds)
	l.last, _ = wire.CutUvarint(bounds)
	l.noteFirst()
	l.open, err = l.load(nil, l.last)
	return l, err
}

func (l *log) pageName(page uint64) []byte {
	return binary.BigEndian.AppendUint64(l.name, page)
}

func (l *log) noteFirst() {
	if stored := l.local.Get(l.pageName(l.first)); len(stored) >= timeBytes {
		l.firstLatest = wire.ReadFixed[event.Time](stored)
	}
}

func (l *log) load(dst []byte, page uint64) ([]byte, error) {
	stored := l.local.Get(l.pageName(page))
	if stored == nil {
		return dst[:0], nil
	}
	entries, err := s2.Decode(dst[:cap(dst)], stored[min(timeBytes, len(stored)):])
	if err != nil {
		return nil, errDamaged
	}
	return entries, nil
}

// read returns the entries of a page, in the memory of dst.
func (l *log) read(dst []byte, page uint64) ([]byte, error) {
	if page == l.last {
		return append(dst[:0], l.open...), nil
	}
	return l.load(dst, page)
}

func cutEntry(entries []byte) (at event.Time, stored, rest []byte) {
	if len(entries) < timeBytes {
		return event.NoTime, nil, nil
	}
	stored, rest = wire.CutField(entries[timeBytes:])
	return wire.ReadFixed[event.Time](entries), stored, rest
}

func (l *log) add(e *event.Event, at event.Time) {
	l.lengths = append(l.lengths, len(l.open))
	l.ctx.Store.OnRollback(l.undo)
	l.stored = e.AppendStored(l.stored[:0])
	l.open = wire.AppendField(wire.AppendFixed(l.open, at), l.stored)
	l.dirty = true
}

// settle is told that nothing so far will be rolled back. It reports whether it has begun a new page.
func (l *log) settle() (turned bool) {
	l.lengths = l.lengths[:0]
	if len(l.open) < pageBytes {
		return false
	}
	l.turnPage()
	return true
}

func (l *log) turnPage() {
	l.storeOpen()
	l.last++
	l.open = l.open[:0]
	l.dirty = true
	l.noteFirst()
}

// storeOpen takes a time far in the future for the present, or its page would hold all others back.
func (l *log) storeOpen() {
	latest := event.NoTime
	for rest := l.open; len(rest) > 0; {
		var at event.Time
		at, _, rest = cutEntry(rest)
		if operator.FarFuture(at, l.ctx.Now) {
			at = l.ctx.Now
		}
		latest = max(latest, at)
	}
	l.encoded = s2.Encode(l.encoded[:cap(l.encoded)], l.open) //nolint:staticcheck // stored pages are in this format
	l.stored = append(wire.AppendFixed(l.stored[:0], latest), l.encoded...)
	l.local.Set(l.pageName(l.last), l.stored)
}

// trim deletes the first page if nothing in it is after cut, and returns its latest time.
// The last page goes only if cut is MaxTime.
func (l *log) trim(cut event.Time) (latest event.Time, trimmed bool) {
	if cut == event.MaxTime && len(l.open) > 0 {
		l.turnPage()
	}
	if l.first == l.last || l.firstLatest > cut {
		return event.NoTime, false
	}
	latest = l.firstLatest
	l.local.Delete(l.pageName(l.first))
	l.first++
	l.dirty = true
	l.noteFirst()
	return latest, true
}

func (l *log) flush() {
	if !l.dirty {
		return
	}
	l.dirty = false
	if len(l.open) > 0 {
		l.storeOpen()
	}
	l.local.Set(l.name, binary.AppendUvarint(binary.AppendUvarint(nil, l.first), l.last))
}
