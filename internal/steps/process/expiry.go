package process

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// What has expired is hidden from calls at a later time, and removed once the horizon
// has got there. An element is shelved in between, so that its list or map is not
// slowed by a day of them, and put back for a late event.

// emitOwed runs the handler for the end of the key's ttl. If a late event has taken the key
// up since it last ran, what it emits is a revision.
func (c *call) emitOwed() {
	if c.plan.onExpiry == nil || c.plan.OwnsExpiry || !c.Revisable() {
		c.run(c.plan.onExpiry)
		return
	}
	space := c.keyed()
	var result host.Result
	if stored := space.get(expiryResultPiece); stored != nil {
		if err := json.Unmarshal(stored, &result); err != nil {
			c.Fail(fmt.Errorf("what the key emitted at its expiry is damaged: %w", err))
			return
		}
	}
	result = c.Revise(result, func() { c.run(c.plan.onExpiry) })
	if len(result.Events) > 0 || result.Next > 1 {
		var stored bytes.Buffer
		encoder := json.NewEncoder(&stored)
		encoder.SetEscapeHTML(false)
		c.Fail(encoder.Encode(result))
		space.set(expiryResultPiece, stored.Bytes())
	}
}

// clearExpired removes what the end of its ttl takes from the key.
func (c *call) clearExpired() {
	if !c.plan.OwnsExpiry {
		c.clear(allButLasting)
	}
}

// unexpired returns the JSON of a stored value, or nil if its time has passed.
// A stray time expires nothing.
func (c *call) unexpired(stored []byte) []byte {
	expiry, value := cutExpiry(stored)
	if expiry <= c.Time && expiry != event.MaxTime && !operator.FarFuture(c.Time, c.ctx.Now) {
		return nil
	}
	return value
}

// expiring returns a value with its expiry, which never moves back. Only the
// first write sets a timer; that follows the expiry when it fires.
func (c *call) expiring(piece, old, value []byte, ttl time.Duration) []byte {
	expiry := c.Time.Add(ttl)
	if operator.FarFuture(c.Time, c.ctx.Now) {
		expiry = c.ctx.Now.Add(ttl)
	}
	if was, _ := cutExpiry(old); was != event.MaxTime {
		expiry = max(expiry, was)
	} else if !c.Trial {
		c.awaitExpiry(piece, expiry)
	}
	c.stored = append(wire.AppendOrdered(append(c.stored[:0], expiryMark), expiry), value...)
	return c.stored
}

func (c *call) awaitExpiry(piece []byte, expiry event.Time) {
	c.stored = append(append(c.stored[:0], expiryTag), piece...)
	if _, _, isElement := cutPiece(piece); isElement && !c.ctx.Final {
		c.clock.Set(expiry, c.key, c.stored, nil)
	} else {
		c.clock.SetCleanup(expiry, c.key, c.stored)
	}
}

// expire shelves or removes the piece that a timer was set for, or sets the timer again.
func (c *call) expire(due *keyclock.Due) {
	space := c.keyed()
	piece := due.Tag[1:]
	if len(piece) > 0 && piece[0] == shelfPiece {
		space.set(piece, nil)
		return
	}
	stored := space.get(piece)
	expiry, _ := cutExpiry(stored)
	_, _, isElement := cutPiece(piece)
	switch {
	case expiry == event.MaxTime:
	case expiry <= due.At && (due.Cleanup || c.Horizon == event.MaxTime):
		space.remove(piece)
	case expiry <= due.At && isElement && !c.ctx.Final:
		tag := append(wire.AppendOrdered([]byte{expiryTag, shelfPiece}, expiry), piece...)
		space.set(tag[1:], bytes.Clone(stored))
		space.remove(piece)
		c.clock.SetCleanup(expiry, c.key, tag)
	case c.Horizon == event.MaxTime:
		c.clock.Set(expiry, c.key, due.Tag, nil)
	default:
		c.awaitExpiry(piece, expiry)
	}
}

// unshelve puts back the elements that had not expired at the call's time, unless they
// have been written since. Their timers shelve them again straight after the call.
func (c *call) unshelve() {
	const pieceStart = 1 + numberBytes
	space := c.keyed()
	for shelved, stored := range space.pieces(wire.AppendOrdered([]byte{shelfPiece}, c.Time.Add(1))) {
		if len(shelved) <= pieceStart || shelved[0] != shelfPiece {
			return
		}
		piece := shelved[pieceStart:]
		if space.get(piece) != nil {
			continue
		}
		expiry, _ := cutExpiry(stored)
		space.set(piece, bytes.Clone(stored))
		space.set(shelved, nil)
		space.countAgain(piece)
		c.awaitExpiry(piece, expiry)
	}
}
