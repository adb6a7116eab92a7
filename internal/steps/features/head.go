package features

import (
	"bytes"
	"encoding/binary"
	"math"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// maxErased bounds the pieces that one call of Advance deletes.
const maxErased = 4096

// head is what the key that is being visited has beside its groups.
type head struct {
	locator  state.Locator
	latest   event.Time // of its events, strays aside; NoTime if it has no state
	hasTimer bool
	retired  []uint64 // the groups that it has and the plan no longer does
}

// visit reads a key's head. It changes nothing in the store.
func (in *instance) visit(key []byte) {
	in.spelt = state.AppendLocator(in.spelt[:0], key, headPiece)
	in.visitAt(key, in.spelt)
}

// visitAt is visit for a key whose head has been located.
func (in *instance) visitAt(key []byte, head state.Locator) {
	in.arena.Reset()
	in.key, in.locator = key, head
	in.readHead(in.space.GetAt(head))
}

func (in *instance) readHead(stored []byte) {
	var hasTimer uint64
	in.latest, stored = cutTime(stored)
	hasTimer, stored = wire.CutUvarint(stored)
	in.hasTimer, in.retired = hasTimer != 0, in.retired[:0]
	groups := in.groups // in order of number, as the stored ones are
	for len(stored) > 0 {
		number, rest := wire.CutUvarint(stored)
		var part []byte
		part, stored = wire.CutField(rest)
		for ; len(groups) > 0 && groups[0].Number < number; groups = groups[1:] {
			groups[0].read(nil)
		}
		if len(groups) == 0 || groups[0].Number != number {
			in.retired = append(in.retired, number)
			continue
		}
		groups[0].read(part)
		groups = groups[1:]
	}
	for _, g := range groups {
		g.read(nil)
	}
}

// leave writes the head back.
func (in *instance) leave() {
	in.stored = append(wire.AppendFixed(in.stored[:0], in.latest), 0)
	if in.hasTimer {
		in.stored[len(in.stored)-1] = 1
	}
	for _, g := range in.groups {
		if g.lastRank > 0 {
			in.inner = g.appendTo(in.inner[:0])
			in.stored = wire.AppendField(binary.AppendUvarint(in.stored, g.Number), in.inner)
		}
	}
	in.space.SetAt(in.locator, in.stored)
	for _, number := range in.retired {
		in.erase(groupPrefix(number), math.MaxInt)
	}
}

// erase deletes up to so many of the key's pieces that have a prefix, and reports
// whether that was all of them.
func (in *instance) erase(prefix []byte, most int) (done bool) {
	in.cuts.forget(in.key, allSeries)
	in.tallies.forget(in.key)
	for piece := range in.space.Pieces(in.key, prefix) {
		if !bytes.HasPrefix(piece, prefix) {
			break
		}
		most--
		if most < 0 {
			return false
		}
		in.space.Delete(in.key, piece)
	}
	return true
}

// eraseAll is erase for all of the key but its head.
func (in *instance) eraseAll(most int) (done bool) {
	hasPieces := len(in.retired) > 0
	for _, g := range in.groups {
		hasPieces = hasPieces || g.hasPieces()
	}
	return !hasPieces || in.erase([]byte{groupPiece}, most)
}

// restart empties the key, and leaves it its timer.
func (in *instance) restart() {
	hasTimer := in.hasTimer
	in.eraseAll(math.MaxInt)
	in.readHead(nil)
	in.hasTimer = hasTimer
}

func (in *instance) planExpiry() {
	for _, g := range in.groups {
		in.reach = max(in.reach, g.reach)
		if g.endless {
			in.reach = 0
			break
		}
	}
	if ttl := in.settings.TTL; ttl > 0 && (in.reach == 0 || ttl < in.reach) {
		in.life = ttl
	} else {
		in.life = in.reach
	}
}

// touch notes the time of an event. The key's one timer is not moved with every
// event, but set again when it turns out to be early.
func (in *instance) touch(at event.Time) {
	if !operator.FarFuture(at, in.ctx.Now) {
		in.latest = max(in.latest, at)
	} else if in.latest == event.NoTime {
		in.latest = in.ctx.Now
	}
	if !in.hasTimer && in.life > 0 {
		in.clock.Set(in.latest.Add(in.life), in.key, nil, nil)
		in.hasTimer = true
	}
}

// Advance implements operator.Instance. It clears the keys that have expired.
func (in *instance) Advance(*event.Batch) (worked bool, err error) {
	if in.ctx.Final {
		return false, nil
	}
	if in.ctx.Start != event.MaxTime {
		in.noteStart(in.ctx.Start)
	}
	due, worked := in.clock.Next()
	if due == nil {
		return worked, nil
	}
	in.visit(due.Key)
	switch {
	case in.latest == event.NoTime:
	case in.life == 0: // since an edit
		in.hasTimer = false
		in.leave()
	case in.latest.Add(in.life) > due.Watermark:
		next := in.latest.Add(in.life)
		if in.life == in.reach { // only memory is at stake, and a key that came back will again
			next = next.Add(in.life)
		}
		in.clock.Set(next, in.key, nil, nil)
	case !in.eraseAll(maxErased):
		in.clock.Set(due.At, in.key, nil, nil)
	default:
		in.space.Delete(in.key, headPiece)
		if in.life == in.reach {
			in.forgotten.at = max(in.forgotten.at, in.latest)
		}
	}
	return true, nil
}
