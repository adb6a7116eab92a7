package features

import (
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state/fifo"
	"example.com/garnish/internal/steps/aggregate"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// instance is the step within one task. All that it knows of a key is loaded from
// the store for each event, and stored again after it.
type instance struct {
	*Step
	workspace
	head
	ctx       *operator.Context
	clock     *keyclock.Clock
	groups    []*group // in order of number
	features  []feature
	perKey    bool          // each key has its own watermark
	retention time.Duration // of a key, after its latest event; 0 is for ever

	// marksPastLimit is false in a finite run whose horizon moves, since the order of
	// its rows would decide which are past it. Such a run keeps all that it needs.
	marksPastLimit bool
	lastHorizon    event.Time // see Step.lastHorizon

	start, latestSeen, forgotten *mark
	load                         load
	waiting                      waiting

	// These are reused, so that an event allocates nothing.
	row                               row
	tagBytes, headBytes, locatorBytes []byte
}

// Open implements operator.Stateful. The instance is a buffer only if events may wait in it.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	in, err := s.openInstance(ctx)
	if err != nil {
		return nil, err
	}
	if ctx.Trial {
		return in, nil
	}
	spool, err := fifo.Open(ctx.Store, ctx.Space)
	if err != nil {
		return nil, err
	}
	switch {
	case s.env.Finite == nil && spool.Len() > 0:
		return nil, ErrUnfinished
	case s.disorder() > 0 || spool.Len() > 0:
		return newSequencer(in, spool), nil
	case in.waiting.enabled || in.waiting.count > 0:
		return orderer{in}, nil
	}
	return in, nil
}

func (s *Step) openInstance(ctx *operator.Context) (*instance, error) {
	local := ctx.Space.Local()
	plan, err := loadPlan(local)
	if err != nil {
		return nil, err
	}
	in := &instance{
		Step:      s,
		ctx:       ctx,
		workspace: s.newWorkspace(ctx),
		// The ttl is kept here, by gaps in the series and the cleanup that each key has anyway.
		clock:      keyclock.NewClock(ctx, s.env, config.Keeping{Watermark: s.settings.Watermark}),
		perKey:     config.PerKey(s.settings.Keeping),
		start:      loadMark(local, startMark, 0),
		latestSeen: loadMark(local, latestMark, 0),
		forgotten:  loadMark(local, forgottenMark, 0),
		row:        row{operands: make([][]byte, len(s.set))},

		marksPastLimit: s.env.Finite == nil || !s.mayBeLate,
		lastHorizon:    s.lastHorizon(),
	}
	added := plan.revise(s.settings, func(g groupPlan) bool {
		if s.settings.History != nil {
			return g.History
		}
		return !g.History || loadMark(local, loadedMark, g.Number).isSet()
	})
	plan.save(local)
	in.adopt(plan)
	for _, g := range in.groups {
		g.loading = loadMark(local, loadingMark, g.Number)
		g.loaded = loadMark(local, loadedMark, g.Number)
		g.missed = loadMark(local, missedMark, g.Number)
		if added && g.Number == plan.Last {
			g.missed.set(in.latestSeen.at)
		}
	}
	in.openWaiting()
	return in, nil
}

func (s *Step) newWorkspace(ctx *operator.Context) workspace {
	return workspace{
		space:   ctx.Space,
		cuts:    newCuts(ctx.Store),
		tallies: newTallies(ctx.Store),
		recents: newRecents(ctx.Store),
		blocks:  aggregate.NewBlocks(ctx.Space),
		zone:    s.env.Layout.Zones.Of(true),
	}
}

// adopt makes the groups of a plan, and finds each feature in them.
func (in *instance) adopt(plan plan) {
	s := in.Step
	series := 0
	for _, p := range plan.Groups {
		g := newGroup(s, p, &in.workspace, series)
		in.groups = append(in.groups, g)
		series += 1 + len(g.distincts)
	}
	for i := range s.set {
		for _, g := range in.groups {
			if f, ok := g.feature(&s.set[i]); ok {
				f.opening = slices.Concat([]byte(","), f.Label, []byte(":"))
				in.features = append(in.features, f)
			}
		}
	}
	in.retention = retentionOf(in.groups, s.settings.TTL)
}

// arrival is how an event stood when it reached the step.
type arrival struct {
	at        event.Time
	horizon   event.Time // what its key's state may be pruned by
	pastLimit bool
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	in.warm(e)
	n := noteOf(e)
	a, released := in.waiting.takeReleased()
	if !released {
		a = in.arrive(e, n.key)
	}
	if !released && in.mustWait(e) {
		in.wait(e, n.key, a)
		return
	}
	in.readRow(e, n, a.at)
	in.loadHeadAt(n.key, n.head)
	in.count(e, n.id, a.horizon)
	features := in.answer(e, a.pastLimit)
	in.storeHead()
	if err := in.put(e, features); err != nil {
		e.Fail(err)
	}
}

// arrive takes note of an event's time.
func (in *instance) arrive(e *event.Event, key []byte) arrival {
	visit := in.clock.Look(key, e)
	if e.Change == event.Insert {
		in.clock.Admit(key, e, visit.Time)
	}
	// The event's own partition may be ahead of others that this key has events in.
	a := arrival{at: visit.Time, horizon: in.ctx.Horizon}
	if in.perKey {
		a.horizon = visit.Horizon
	} else if in.lastHorizon > a.horizon && in.env.Finite.Newest <= in.ctx.Now {
		a.horizon = max(a.horizon, min(a.at, in.lastHorizon))
	}
	if visit.Time < visit.Horizon {
		a.pastLimit = in.isPastLimit(e, visit.Time) || in.mayFollowCleared(visit.Time)
	}
	switch {
	case e.Change != event.Insert:
	case a.pastLimit:
		in.late.Incomplete(e, visit.Watermark)
	case visit.Time < visit.Watermark:
		in.late.Counted(e, visit.Watermark)
	}
	if !operator.FarFuture(visit.Time, in.ctx.Now) {
		in.noteStart(visit.Time)
		in.latestSeen.at = max(in.latestSeen.at, visit.Time)
	}
	return a
}

// isPastLimit is for an event behind the horizon. That may also be where an earlier run,
// with a shorter limit, let state go. The groups know if the event needs any of that.
func (in *instance) isPastLimit(e *event.Event, at event.Time) bool {
	limit := max(in.env.HorizonOf(e), operator.Behind(in.latestSeen.at, in.env.MaxLateLimit()))
	return in.marksPastLimit && at < limit
}

// count gives the current row its place in every group, and does there what its event asks for.
func (in *instance) count(e *event.Event, id []byte, horizon event.Time) {
	repeat := noRepeat
	for _, g := range in.groups {
		if g.lastRank == 0 && !g.endless { // for all that is known, the key had state that has expired
			g.events.gone = min(in.forgotten.at, in.clock.Horizon(in.key).Add(-g.reach))
		}
		g.prune(horizon)
		g.added = false
		switch e.Change {
		case event.Insert:
			repeat = max(repeat, g.addOnce(&in.row, id))
		case event.Provisional:
			g.current = g.nextPlace(in.row.at)
		case event.Retraction:
			g.retract(&in.row)
		}
	}
	in.noteRepeat(e, repeat)
	in.touch(in.row.at)
}

// answer returns the features of the current row, which has been counted.
func (in *instance) answer(e *event.Event, pastLimit bool) []byte {
	if in.reviser != nil {
		return in.answerResult(e, pastLimit)
	}
	return in.look(e, pastLimit)
}

// look works out the features at each group's current place.
func (in *instance) look(e *event.Event, incomplete bool) []byte {
	for _, g := range in.groups {
		incomplete = g.look(g.current, in.unseen(g)) || incomplete
	}
	if incomplete && e.Change != event.Retraction {
		in.incomplete.Add(1)
	}
	return e.Arena().Keep(in.appendFeatures(e.Arena().Tail(), incomplete))
}

// warm announces the head that an event a little after this one will need.
func (in *instance) warm(e *event.Event) {
	if ahead := keyclock.HeldAhead(e); ahead != nil {
		head, _ := wire.CutField(ahead.Note)
		in.space.Warm(head)
	}
}

// readRow makes an event the current row.
func (in *instance) readRow(e *event.Event, n note, at event.Time) {
	r := &in.row
	r.at = at
	r.resets = n.resets
	r.id = nil
	r.tag = in.tagOf(e, n.id)
	r.fields = n.operands
	rest := n.operands
	for i := range r.operands {
		r.operands[i], rest = wire.CutField(rest)
	}
}

// Advance implements operator.Instance. It releases an event that has waited, or
// deletes a key that has expired.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	if in.ctx.Start != event.MaxTime {
		in.noteStart(in.ctx.Start)
	}
	discarded := in.ctx.Horizon == event.MaxTime // no run will open this state again
	if discarded && in.waiting.count == 0 {
		return false, nil
	}
	due, worked := in.clock.Next()
	switch {
	case due == nil:
	case isWaiting(due.Tag):
		err = in.release(due, out)
	case !discarded:
		in.expire(due.Key)
	}
	return worked, err
}

// appendFeatures follows a look of every group.
func (in *instance) appendFeatures(dst []byte, incomplete bool) []byte {
	start := len(dst)
	for i := range in.features {
		f := &in.features[i]
		dst = f.appendResult(append(dst, f.opening...))
	}
	dst[start] = '{' // in place of the first comma
	if incomplete {
		dst = append(dst, `,"`+config.Incomplete+`":true`...)
	}
	return append(dst, '}')
}

// Flush implements operator.Flusher. An event that fails may leave its trace in
// these marks, which at worst makes features more cautious.
func (in *instance) Flush() {
	in.start.save()
	in.latestSeen.save()
	in.forgotten.save()
	in.waiting.ticket.save()
}

// Describe implements operator.Describer. It shows the features as of the key's latest event.
func (in *instance) Describe(key []byte) []byte {
	in.loadHead(key)
	if in.latest == event.NoTime {
		return nil
	}
	incomplete := false
	for _, g := range in.groups {
		incomplete = g.look(endOf(in.latest), in.unseen(g)) || incomplete
	}
	described := in.latest.AppendRFC3339([]byte(`{"as_of":"`))
	return append(in.appendFeatures(append(described, `","features":`...), incomplete), '}')
}
