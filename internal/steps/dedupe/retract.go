package dedupe

import (
	"hash/fnv"
	"math"
	"time"

	"example.com/garnish/step"
)

// A pass is an event that has passed, and that an earlier step may yet retract.
type pass struct {
	Hash uint64 `json:"hash"`
	// Twins says that a repeat had the same time, so only the hash tells them apart. Otherwise
	// the time is enough, which holds even if a table has changed the retraction's text.
	Twins bool `json:"twins,omitempty"`
	// Vacant says that it was retracted, so the next repeat of it passes in its place.
	Vacant bool `json:"vacant,omitempty"`
}

func hashOf(e step.Event) uint64 {
	hash := fnv.New64a()
	hash.Write(e.JSON())
	return hash.Sum64()
}

// retract lets a retraction go on only if its event did.
func (d *dedupe) retract(c step.Context, e step.Event) {
	at := nanos(c.Time())
	p, found := d.passes.Get(c, at)
	if !found || p.Vacant || p.Twins && p.Hash != hashOf(e) {
		e.Drop()
		return
	}
	p.Vacant = true
	d.passes.Set(c, at, p)
}

// notePass takes note of an event, and reports whether it is still a repeat.
func (d *dedupe) notePass(c step.Context, e step.Event, repeat bool) bool {
	at := c.Time()
	same, found := d.passes.Get(c, nanos(at))
	if repeat && !d.fillVacancy(c, at) {
		if found && !same.Twins {
			same.Twins = true
			d.passes.Set(c, nanos(at), same)
		}
		return true
	}
	d.passes.Set(c, nanos(at), pass{Hash: hashOf(e), Twins: same.Twins})
	if d.reach > 0 {
		d.passEnds.Set(c, at.Add(d.reach), nanos(at))
	}
	return false
}

// fillVacancy reports whether a retracted event is near a time, and forgets it.
func (d *dedupe) fillVacancy(c step.Context, at time.Time) bool {
	from, to := int64(math.MinInt64), int64(math.MaxInt64)
	if d.reach > 0 {
		from, to = nanos(at.Add(1-d.reach)), nanos(at.Add(d.reach))
	}
	for then, p := range d.passes.From(c, from) {
		if then >= to {
			break
		}
		if p.Vacant {
			d.passes.Delete(c, then)
			return true
		}
	}
	return false
}
