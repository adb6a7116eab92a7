package keyclock

import (
	"bytes"
	"slices"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// Clock keeps event time for one step in one task, so that the step need not
// know whether its keys share a watermark. All that it knows is in the store:
// it is rolled back, committed and rescaled with the step's own state.
//
// The step calls Enter for each event that has a key, and Next from its Advance.
type Clock struct {
	// ClearsExpired has Next tell when the state of a key that has expired may go.
	ClearsExpired bool

	ctx      *operator.Context
	env      *operator.Env
	space    *state.Space
	timers   *state.Timers
	wakes    *state.Timers // nil unless each key has its own watermark
	held     *state.Timers // nil unless, as well, events may wait for rows
	ahead    *state.Timers // nil with wakes
	ready    *state.Timers // likewise
	silent   *state.Timers // under a shared watermark, what an edit has left of it
	cleanups *state.Timers
	forever  bool // no horizon will ever move
	ttl      time.Duration
	// leftover has the timers from before an edit to the watermark setting, and is
	// nil once there are none.
	leftover *state.Timers

	lateness map[string]time.Duration // by input
	idle     time.Duration            // the longest of any input
	grace    time.Duration            // how far a key's horizon is behind its watermark
	limit    time.Duration            // the longest late_limit of any input
	chained  bool                     // an earlier step may make the events

	seen    record // what the last Look found
	scratch []byte
	due     Due // the memory behind the last result of Next
}

// NewClock returns the clock of the step that ctx is for.
func NewClock(ctx *operator.Context, env *operator.Env, settings config.Keeping) *Clock {
	p := env.Pipeline
	c := &Clock{ctx: ctx, env: env, space: ctx.Space, ttl: settings.TTL}
	c.timers = ctx.Space.Timers(sharedQueue)
	c.leftover = ctx.Space.Timers(perKeyQueue)
	c.cleanups = ctx.Space.Timers(cleanupQueue)
	c.silent = ctx.Space.Timers(silentQueue)
	c.limit = env.MaxLateLimit()
	c.forever = !ctx.Store.Durable() && c.limit == config.NeverLate
	// Events with no time all go by the wall clock, so no key can lag.
	if !config.PerKey(settings) || !slices.ContainsFunc(p.Inputs, func(in config.Input) bool { return config.Timed(p, &in) }) {
		return c
	}
	c.timers, c.leftover = c.leftover, c.timers
	c.wakes = ctx.Space.Timers(wakeQueue)
	c.ahead = ctx.Space.Timers(aheadQueue)
	c.ready = ctx.Space.Timers(readyQueue)
	c.lateness = map[string]time.Duration{}
	c.chained = makers(p) > 1
	if mayWait(p) {
		c.held = ctx.Space.Timers(heldQueue)
	}
	for i := range p.Inputs {
		input := &p.Inputs[i]
		lateness := config.Lateness(p, input)
		// An event that a step made may come from no input.
		c.lateness[input.Name], c.lateness[""] = lateness, max(c.lateness[""], lateness)
		c.idle = max(c.idle, input.Idle)
		c.grace = max(c.grace, config.LateLimit(p, input)-lateness)
	}
	return c
}

// Visit is how an event stands in time.
type Visit struct {
	// Time is the event's, or the wall clock's if it has none.
	Time event.Time
	// Watermark is what the event is judged by: it is late if Time is before it.
	Watermark event.Time
	// Horizon is likewise what says whether it is past late_limit. State that has a
	// cleanup at or before it may be gone.
	Horizon event.Time
	// Latest is the time of the key's latest event before this one. It is NoTime if
	// there was none, or if the step has no ttl.
	Latest event.Time
	// Expired says that the event comes a ttl or more after Latest. The step emits
	// what it owes for the key's state, and takes the event as the key's first.
	Expired bool
	// Lapsed says that Next has told of the end of the ttl since the key's last event.
	Lapsed bool
}

// Enter takes note of an event of a key.
func (c *Clock) Enter(key []byte, e *event.Event) Visit {
	visit := c.Look(key, e)
	c.Admit(key, e, visit.Time)
	return visit
}

// Look is the half of Enter that changes nothing. It is all that an event needs
// which is not to count.
func (c *Clock) Look(key []byte, e *event.Event) Visit {
	visit := Visit{
		Time:      e.Time,
		Watermark: max(e.Watermark, c.ctx.Watermark),
		Horizon:   max(c.env.HorizonOf(e), c.ctx.Horizon),
		Latest:    event.NoTime,
	}
	if e.Time == event.NoTime {
		visit.Time = c.ctx.Now
		visit.Watermark = min(visit.Watermark, c.ctx.Now)
		visit.Horizon = min(visit.Horizon, c.ctx.Now)
	}
	if c.ttl == 0 && c.wakes == nil {
		return visit
	}
	c.seen, _ = c.load(key)
	r := &c.seen
	if c.ttl > 0 && r.used != event.NoTime {
		visit.Latest = r.used
		visit.Expired = r.used.Add(c.ttl) <= visit.Time && !operator.FarFuture(visit.Time, c.ctx.Now)
		visit.Lapsed = r.lapsed != event.NoTime
	}
	if c.wakes != nil {
		visit.Watermark = c.watermarkOf(r)
		visit.Horizon = c.horizonOf(r)
	}
	return visit
}

// IsTooLate reports whether state that an event needs may be gone. One that is behind the
// horizon only because the state came from format 1 is compared with whatever that has kept.
func (c *Clock) IsTooLate(e *event.Event, visit Visit) bool {
	if visit.Time >= visit.Horizon {
		return false
	}
	inherited := c.ctx.Inherited
	if inherited == event.NoTime || visit.Horizon > inherited {
		return true
	}
	return visit.Time < max(c.env.HorizonOf(e), operator.Behind(inherited, c.limit), c.ctx.Freed)
}

// Admit is the other half of Enter. It comes straight after Look, and takes the visit's time.
func (c *Clock) Admit(key []byte, e *event.Event, at event.Time) {
	if c.ttl == 0 && c.wakes == nil {
		return
	}
	r := &c.seen
	was := *r
	running := r.used != event.NoTime && r.lapsed == event.NoTime
	c.use(key, r, at)
	if c.wakes != nil {
		r.heard = c.ctx.Now
		if e.Input == "" || c.chained && e.Newest == event.NoTime {
			// The step that made this may wait out idle before it makes the next.
			r.heard = r.heard.Add(c.idle)
		}
		c.observe(key, r, at, c.lateness[e.Input])
	}
	if *r != was || c.wakes != nil {
		c.save(key, *r)
	}
	if c.ttl > 0 && !running {
		c.Set(r.used.Add(c.ttl), key, expiryTag, nil)
	}
}

// Set adds a timer, or replaces its payload. It is due once the key's watermark
// has reached at.
func (c *Clock) Set(at event.Time, key, tag, payload []byte) {
	c.timers.Set(at, key, tag, payload)
	if c.wakes == nil {
		return
	}
	c.space.Set(key, c.indexPiece(at, tag), payload)
	r, found := c.load(key)
	if !found {
		r.watermark = c.ctx.Watermark // no event vouches for the key, and the timer must fire
	}
	if c.wakeFor(key, &r, at) {
		c.save(key, r)
	}
}

// Delete removes a timer, if it is there.
func (c *Clock) Delete(at event.Time, key, tag []byte) {
	c.timers.Delete(at, key, tag)
	if c.wakes != nil {
		c.space.Delete(key, c.indexPiece(at, tag))
	}
}

// Clear removes the step's own pieces of a key. Its timers stay.
func (c *Clock) Clear(key []byte) {
	for piece := range c.space.Pieces(key, nil) {
		if len(piece) > 0 && piece[0] == Reserved {
			return
		}
		c.space.Delete(key, piece)
	}
}

// Due is a timer whose time has come. Its slices are valid until the next.
type Due struct {
	state.Timer
	// Watermark is the key's.
	Watermark event.Time
	// Expired marks the end of the key's ttl, and no timer of the step's. The step emits
	// what it owes. A late event may yet go on with the key's state, and the ttl then
	// ends again. With ClearsExpired, it comes once more as a Cleanup, when none can.
	Expired bool
	// Cleanup marks what SetCleanup has set.
	Cleanup bool
}

// Next does one piece of the work that is due, and reports whether there was
// any. The result is nil if that work was the clock's own. With a shared
// watermark, and at the end of input, timers come by time and then by key.
func (c *Clock) Next() (due *Due, worked bool) {
	due, worked = c.nextTimer()
	if !worked {
		return c.nextCleanup()
	}
	return due, true
}

func (c *Clock) nextTimer() (due *Due, worked bool) {
	c.due.Cleanup = false
	if c.ahead != nil && c.admitReached() {
		return nil, true
	}
	if c.leftover != nil && c.adopt() {
		return nil, true
	}
	if c.wakes != nil && !c.ctx.Final {
		due, worked = c.nextOfAKey()
	} else if c.timers.Next() > c.ctx.Watermark { // the answer for most events, and cheaper than Pop's
		return nil, false
	} else if timer, ok := c.timers.Pop(c.ctx.Watermark); ok {
		c.timers.WarmUpcoming()
		due, worked = &c.due, true
		due.Key = append(due.Key[:0], timer.Key...)
		due.Tag = append(due.Tag[:0], timer.Tag...)
		due.At = timer.At
		due.Payload = append(due.Payload[:0], timer.Payload...)
		due.Watermark = c.ctx.Watermark
		if c.wakes != nil {
			c.space.Delete(due.Key, c.indexPiece(due.At, due.Tag))
		}
	}
	if due == nil {
		return nil, worked
	}
	due.Expired = bytes.Equal(due.Tag, expiryTag)
	if due.Expired && !c.expire(due) {
		return nil, true
	}
	return due, true
}

// Peek returns the first timer if its time is at most until, and leaves it be.
func (c *Clock) Peek(until event.Time) (state.Timer, bool) { return c.timers.Peek(until) }

// The next two are for a shared watermark only.

// Cancel is Delete for a timer that is known to be there.
func (c *Clock) Cancel(at event.Time, key, tag []byte) { c.timers.Cancel(at, key, tag) }

// TakeFirst removes a timer if no other comes before it. Its payload is valid until the next is due.
func (c *Clock) TakeFirst(at event.Time, key, tag []byte) (payload []byte, ok bool) {
	first, ok := c.timers.Peek(at)
	if !ok || first.At != at || !bytes.Equal(first.Key, key) || !bytes.Equal(first.Tag, tag) {
		return nil, false
	}
	first, ok = c.timers.Pop(at)
	return first.Payload, ok
}

// Get returns a timer's payload, as state.Timers does.
func (c *Clock) Get(at event.Time, key, tag []byte) (payload []byte, ok bool) {
	return c.timers.Get(at, key, tag)
}

// NextFrom returns the time of the first timer that is not before from, if there is one.
func (c *Clock) NextFrom(from event.Time) (at event.Time, ok bool) { return c.timers.NextFrom(from) }

// Warm announces a timer that will soon be used.
func (c *Clock) Warm(at event.Time, key, tag []byte) { c.timers.Warm(at, key, tag) }

// adopt takes over one leftover timer, and reports whether there was any.
func (c *Clock) adopt() bool {
	timer, ok := c.leftover.Pop(event.MaxTime)
	if !ok {
		c.leftover = nil
		return false
	}
	if c.wakes == nil {
		c.space.Delete(timer.Key, c.indexPiece(timer.At, timer.Tag))
	}
	c.Set(timer.At, timer.Key, timer.Tag, timer.Payload)
	return true
}
