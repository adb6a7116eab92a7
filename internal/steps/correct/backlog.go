package correct

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table"
)

const (
	// maxScans bounds the backlog. Past it, all the lookups of a way are gone through.
	maxScans = 1 << 17
	// turnLookups is how many lookups one scan goes through before the next has its turn.
	turnLookups = 256
	// What the parts of the work count for, in operator.Context.Allowance.
	scanCost     = 16
	revisionCost = 8
)

// backlog is the parts of the index that may have stale lookups. They take turns, so that a
// row which millions of events share does not hold up the corrections for another.
type backlog struct {
	seen    []table.View // by table: all that changed up to these is in the backlog
	scans   []*scan
	bySlots map[slots]*scan

	suspects []suspect // what the last turn found, and has yet to be looked into
	texts    event.Arena
	spent    int // of this job's allowance

	room askRoom
	// Neighbours in the index mostly ask the same.
	lastQuestion []byte
	lastAnswer   answer
}

type scan struct {
	slots
	from state.Timer
	// begun says that it has had a turn, and again that the table has changed since then.
	begun, again bool
}

// suspect is an event with a stale lookup.
type suspect struct {
	id, piece []byte
	cause     cause
}

func (b *backlog) busy() bool { return len(b.scans) > 0 || len(b.suspects) > 0 }

func (b *backlog) add(of slots) {
	if s := b.bySlots[of]; s != nil {
		s.again = s.begun
		return
	}
	if b.bySlots == nil {
		b.bySlots = map[slots]*scan{}
	}
	s := &scan{slots: of, from: state.Timer{At: of.first}}
	b.bySlots[of] = s
	b.scans = append(b.scans, s)
}

// noticeChanges adds to the backlog what the task's tables have changed since its last call.
func (k *keeper) noticeChanges() {
	b, views := &k.backlog, k.ctx.Tables.Views
	if slices.Equal(b.seen, views) {
		return
	}
	b.lastQuestion = b.lastQuestion[:0]
	if all := (slots{0, lastSlot}); b.seen == nil && k.hasLookups(all) {
		b.add(all)
	}
	for number, seen := range b.seen {
		if views[number] != seen {
			k.noticeChangesOf(&k.ways.byTable[number], views[number], seen)
		}
	}
	b.seen = append(b.seen[:0], views...)
}

func (k *keeper) hasLookups(in slots) bool {
	at, ok := k.index.NextFrom(in.first)
	return ok && at <= in.last
}

func (k *keeper) noticeChangesOf(ways *tableWays, view, since table.View) {
	if w := ways.whole; w != nil && *w.digest(view) != *w.digest(since) {
		k.backlog.add(w.slots())
	}
	for _, w := range ways.byIndex {
		if !k.hasLookups(w.slots()) {
			continue
		}
		if !k.backlog.addKeys(w, view, since) && !k.backlog.addSpans(w, view, since) {
			k.backlog.add(w.slots())
		}
	}
}

// addKeys reports whether it has added each key that has changed.
func (b *backlog) addKeys(w *way, view, since table.View) bool {
	keys, _, known := view.Changed(w.index, since)
	if !known {
		return false
	}
	for key := range keys {
		if len(b.scans) >= maxScans {
			return false
		}
		slot := w.slotOf(key)
		b.add(slots{slot, slot})
	}
	return true
}

// addSpans is addKeys for a match by network, prefix or range.
func (b *backlog) addSpans(w *way, view, since table.View) bool {
	spanner, ok := view.(table.Spanner)
	if !ok {
		return false
	}
	spans, _, known := spanner.ChangedSpans(w.index, since)
	if !known {
		return false
	}
	var changed []slots
	for span := range spans {
		if len(b.scans)+len(changed) >= maxScans {
			return false
		}
		for first, last := range span.Ranks(w.match) {
			changed = append(changed, slots{w.firstSlot() | event.Time(first), w.firstSlot() | event.Time(last)})
		}
	}
	for _, of := range joined(changed) {
		b.add(of)
	}
	return true
}

// joined makes one of the ranges that overlap.
func joined(ranges []slots) []slots {
	slices.SortFunc(ranges, func(a, b slots) int { return cmp.Compare(a.first, b.first) })
	apart := ranges[:0]
	for _, r := range ranges {
		if last := len(apart) - 1; last >= 0 && r.first <= apart[last].last {
			apart[last].last = max(apart[last].last, r.last)
		} else {
			apart = append(apart, r)
		}
	}
	return apart
}

// catchUp does a piece of the backlog's work, if the job's allowance has room for it.
func (k *keeper) catchUp(out *event.Batch) (worked bool, err error) {
	b := &k.backlog
	if k.ctx.Allowance == 0 {
		return false, nil
	}
	if !b.busy() || b.spent >= k.ctx.Allowance {
		b.spent = 0
		k.index.Presort()
		return false, nil
	}
	if len(b.suspects) == 0 {
		return true, k.takeTurn()
	}
	s := b.suspects[0]
	b.suspects = b.suspects[1:]
	b.spent += revisionCost
	if err := k.load(s.id, s.piece); err != nil || !k.found {
		return true, err
	}
	return true, k.reconsider(k.old.firstGate(), s.cause, out)
}

// takeTurn goes on with the first scan, which then ends or goes to the back.
func (k *keeper) takeTurn() error {
	b := &k.backlog
	s := b.scans[0]
	b.scans[0] = nil
	b.scans = b.scans[1:]
	b.texts.Reset()
	b.spent += scanCost
	more, err := k.scanOn(s)
	switch {
	case more:
		s.begun = true
	case s.again:
		*s = scan{slots: s.slots, from: state.Timer{At: s.first}}
	default:
		delete(b.bySlots, s.slots)
		return err
	}
	b.scans = append(b.scans, s)
	return err
}

func (k *keeper) scanOn(s *scan) (more bool, err error) {
	b := &k.backlog
	count := 0
	for entry := range k.index.From(s.from) {
		if entry.At > s.last {
			break
		}
		if count == turnLookups {
			s.from = state.Timer{At: entry.At, Key: append(s.from.Key[:0], entry.Key...), Tag: append(s.from.Tag[:0], entry.Tag...)}
			return true, nil
		}
		count++
		b.spent++
		why, stale, err := k.check(entry.Payload)
		if err != nil {
			return false, err
		}
		if stale {
			_, piece := wire.CutUvarint(entry.Tag)
			why.key = b.texts.Copy(why.key)
			b.suspects = append(b.suspects, suspect{id: b.texts.Copy(entry.Key), piece: b.texts.Copy(piece), cause: why})
		}
	}
	return false, k.ctx.Store.Err()
}

// check asks a stored lookup again. One is never stale for a version that the table has
// let go, or by a way that an edit has removed.
func (k *keeper) check(stored []byte) (why cause, stale bool, err error) {
	b := &k.backlog
	l, ok := readLookup(stored)
	if !ok {
		return why, false, errDamaged
	}
	w := k.ways.byID[l.way]
	if w == nil {
		return why, false, nil
	}
	if question := stored[answerBytes:]; !bytes.Equal(question, b.lastQuestion) {
		b.lastAnswer, err = w.ask(k.ctx.Tables.Views[w.table.Number], &l, &b.room)
		if err != nil {
			return why, false, err
		}
		b.lastQuestion = append(b.lastQuestion[:0], question...)
	}
	why = cause{way: l.way, key: l.query.Key, change: changeBetween(l.answer, b.lastAnswer)}
	return why, b.lastAnswer != l.answer && b.lastAnswer != forgotten, nil
}

// firstStale checks the lookups of the record that has been loaded.
func (k *keeper) firstStale() (why cause, stale bool, err error) {
	for stored := range eachLookup(k.old.lookups) {
		why, stale, err = k.check(stored)
		if stale || err != nil {
			break
		}
	}
	return why, stale, err
}
