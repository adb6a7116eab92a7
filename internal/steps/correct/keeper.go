package correct

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// keeper is the step within one task. This file takes events in and lets them go, backlog.go
// finds those that are stale, and revise.go works out what to emit.
//
// A record's lookups, expiry and deadline each have their timer, and no other timers exist.
type keeper struct {
	*Step
	ctx       *operator.Context
	index     *state.Timers
	expiry    *state.Timers
	deadlines []deadlines // by gate
	parked    int64
	hurriedAt event.Time
	newest    event.Time // of this run's events
	backlog   backlog
	sweep     sweep

	// These are about the id that is being worked on.
	id, piece []byte
	old, next record
	found     bool // old was in the store

	// Memory that is used again and again.
	evaluator *evaluator
	scratch   *event.Batch
	restorer  event.Restorer
	reviser   reviser
	tag, data []byte
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	k := &keeper{
		Step: s, ctx: ctx, index: ctx.Space.Timers(indexQueue), expiry: ctx.Space.Timers(expiryQueue),
		hurriedAt: event.NoTime, newest: event.NoTime,
		evaluator: s.newEvaluator(), scratch: event.NewBatch(s.env.Layout),
	}
	k.openDeadlines()
	k.openSweep()
	return k, ctx.Store.Err()
}

// load turns to an id, and reads its record.
func (k *keeper) load(id, piece []byte) error {
	k.scratch.Reset()
	k.id = append(k.id[:0], id...)
	k.piece = append(k.piece[:0], piece...)
	stored := k.ctx.Space.Get(id, piece)
	k.found = stored != nil
	if !k.found {
		k.old = record{gate: noGate, expires: event.NoTime, results: k.old.results[:0]}
		return k.ctx.Store.Err()
	}
	return k.read(&k.old, id, piece, stored, &k.scratch.Arena)
}

// read makes r a copy of the record that a piece has, or points to.
func (k *keeper) read(r *record, id, piece, stored []byte, arena *event.Arena) error {
	if len(stored) == pointerBytes && stored[0] == formatVersion {
		expires, _ := cutTime(stored[1:])
		stored, _ = k.expiry.Get(expires, id, piece)
	}
	return cmp.Or(k.ctx.Store.Err(), r.read(arena.Copy(stored), arena))
}

// warm announces the state that an event a little after this one will need.
func (k *keeper) warm(e *event.Event) {
	ahead := e.Ahead(state.WarmAhead)
	if ahead == nil || ahead.Fate != event.Held || ahead.Step != 0 || len(ahead.Note) == 0 {
		return
	}
	id, draft, _ := event.CutSized(ahead.Note)
	piece := k.inputNamed(ahead.Input).piece
	k.data = state.AppendLocator(k.data[:0], id, piece)
	k.ctx.Space.Warm(k.data)
	if len(draft) == 0 {
		return
	}
	var r record
	r.readHead(draft)
	if slot, stored, _ := cutLookup(r.lookups); stored != nil {
		k.index.Warm(slot, id, k.lookupTag(0, piece))
	}
}

func (k *keeper) lookupTag(place uint64, piece []byte) []byte {
	k.tag = append(binary.AppendUvarint(k.tag[:0], place), piece...)
	return k.tag
}

// Process implements operator.Instance.
func (k *keeper) Process(e *event.Event) {
	k.warm(e)
	e.Fate = event.Dropped
	if err := k.take(e); err != nil {
		e.Fail(&event.FatalError{Err: err})
	}
}

func (k *keeper) take(e *event.Event) error {
	if len(e.Note) == 0 {
		return k.takeTruncate(e)
	}
	if gone, err := k.dropIfTruncated(e); gone || err != nil {
		return err
	}
	in := k.inputNamed(e.Input)
	id, draft, _ := event.CutSized(e.Note)
	if err := k.load(id, in.piece); err != nil {
		return err
	}
	if k.old.gate != noGate {
		k.superseded.Add(1)
	}
	if len(draft) == 0 {
		return k.takeDelete(e)
	}
	if err := k.next.read(draft, &k.scratch.Arena); err != nil {
		return err
	}
	k.kept.Add(1)
	if e.Time > k.newest && !operator.FarFuture(e.Time, k.ctx.Now) {
		k.newest = e.Time
	}
	switch {
	case in.keepFor == 0:
	case e.Time == event.NoTime:
		k.next.expires = k.ctx.Now.Add(in.keepFor)
	default:
		k.next.expires = e.Time.Add(in.keepFor)
	}
	if k.next.gate != noGate {
		k.waited.Add(1)
		k.wait(k.ctx.Now, k.deadlineAt(k.next.gate, e.Time))
		return nil
	}
	err := k.replace(e, true)
	k.save()
	return err
}

// takeDelete takes back all that came of an id.
func (k *keeper) takeDelete(e *event.Event) error {
	if !k.found && e.Change == event.Retraction {
		return nil
	}
	if !k.found {
		if err := k.guessResults(e); err != nil {
			return err
		}
	}
	return k.withdraw(e)
}

// withdraw takes back, behind head, the results of the record that has been loaded, and forgets it.
func (k *keeper) withdraw(head *event.Event) error {
	k.next.results = k.next.results[:0]
	err := k.replace(head, true)
	k.forget()
	return err
}

// guessResults is for the delete of an event that has expired, or came before the input had
// correct. The delete itself goes through the section, and stands for a result wherever it says which.
func (k *keeper) guessResults(e *event.Event) error {
	k.data = e.AppendStored(k.data[:0])
	if err := k.evaluate(k.data, maxGates); err != nil {
		return err
	}
	hasFields := len(e.JSON()) > len("{}")
	for _, made := range k.next.results {
		if made.fate != written {
			continue
		}
		guess := k.scratch.Add()
		if err := k.restorer.Restore(guess, made.event); err != nil {
			return err
		}
		if k.outputs[k.outputNamed(made.place)].isNamedBy(guess, hasFields) {
			k.old.results = append(k.old.results, made)
		}
	}
	return nil
}

// wait saves next as an event that waits. What came of the one before it stands until it passes.
func (k *keeper) wait(since, deadline event.Time) {
	k.next.since, k.next.deadline = since, deadline
	k.next.revision = k.old.revision
	k.next.results = append(k.next.results[:0], k.old.results...)
	k.save()
}

// Advance implements operator.Instance.
func (k *keeper) Advance(out *event.Batch) (worked bool, err error) {
	if k.sweep.due {
		return true, k.sweepOn(out)
	}
	k.noticeChanges()
	if timer, ok := k.overdue(); ok {
		return true, k.openGate(timer, out)
	}
	if timer, ok := k.expiry.Peek(k.clock()); ok {
		return true, k.expire(timer, out)
	}
	return k.catchUp(out)
}

// clock returns the event time up to which records expire. The end of the input does
// not move it, since a later run may still correct them.
func (k *keeper) clock() event.Time {
	if k.live && !k.ctx.Final {
		return k.ctx.Watermark
	}
	if k.live {
		return event.NoTime
	}
	return k.newest
}

// loadOwner is load for the record that a timer belongs to.
func (k *keeper) loadOwner(timer state.Timer) error {
	err := k.load(timer.Key, timer.Tag)
	if err == nil && !k.found {
		return fmt.Errorf("id %q: %w", timer.Key, errDamaged)
	}
	return err
}

func (k *keeper) openGate(timer state.Timer, out *event.Batch) error {
	if err := k.loadOwner(timer); err != nil {
		return err
	}
	return k.reconsider(k.old.gate+1, cause{}, out)
}

// expire lets a record go, once it has had any revision that it is owed.
func (k *keeper) expire(timer state.Timer, out *event.Batch) error {
	if err := k.loadOwner(timer); err != nil {
		return err
	}
	if k.backlog.busy() {
		why, stale, err := k.firstStale()
		if err == nil && stale {
			err = k.reconsider(k.old.firstGate(), why, out)
		}
		if err == nil {
			err = k.load(k.id, k.piece)
		}
		if err != nil {
			return err
		}
	}
	k.expired.Add(1)
	k.forget()
	return nil
}

// firstGate returns the first gate that may still hold the event.
func (r *record) firstGate() int {
	if r.gate == noGate {
		return maxGates
	}
	return r.gate
}

// expiryTimer returns the time of that timer, or NoTime. An event does not expire while it waits.
func (r *record) expiryTimer() event.Time {
	if r.gate != noGate {
		return event.NoTime
	}
	return r.expires
}

// save puts next in the place of old.
func (k *keeper) save() {
	k.data = k.next.appendTo(k.data[:0])
	if at := k.next.expiryTimer(); at != event.NoTime {
		k.expiry.Set(at, k.id, k.piece, k.data)
		k.data = appendPointer(k.data[:0], at)
	}
	k.ctx.Space.Set(k.id, k.piece, k.data)
	k.moveTimers()
}

func (k *keeper) forget() {
	k.next = record{gate: noGate, expires: event.NoTime, results: k.next.results[:0]}
	k.ctx.Space.Delete(k.id, k.piece)
	k.moveTimers()
}

func (k *keeper) moveTimers() {
	k.moveLookups()
	if was := k.old.expiryTimer(); was != event.NoTime && was != k.next.expiryTimer() {
		k.expiry.Delete(was, k.id, k.piece)
	}
	if k.old.gate != noGate {
		k.deadlines[k.old.gate].Delete(k.old.deadline, k.id, k.piece)
		k.countParked(-1)
	}
	if k.next.gate != noGate {
		k.deadlines[k.next.gate].Set(k.next.deadline, k.id, k.piece, wire.AppendFixed(k.data[:0], k.next.since))
		k.countParked(1)
	}
}

func (k *keeper) countParked(more int64) {
	k.parked += more
	k.ctx.Store.OnRollback(func() { k.parked -= more })
}

func (k *keeper) moveLookups() {
	old, next := k.old.lookups, k.next.lookups
	for place := uint64(0); len(old) > 0 || len(next) > 0; place++ {
		var oldSlot, slot event.Time
		var was, is []byte
		oldSlot, was, old = cutLookup(old)
		slot, is, next = cutLookup(next)
		tag := k.lookupTag(place, k.piece)
		if was != nil && oldSlot != slot {
			k.index.Cancel(oldSlot, k.id, tag)
		}
		if is != nil && !bytes.Equal(was, is) {
			k.index.Set(slot, k.id, tag, is)
		}
	}
}
