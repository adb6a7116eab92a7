package features

import (
	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// instance is the step within one task. All that it knows of a key is loaded from
// the store for each event, and stored again after it.
type instance struct {
	*Step
	workspace
	head
	expiry
	ctx      *operator.Context
	clock    *keyclock.Clock
	groups   []*group // in order of number
	features []feature
	perKey   bool // each key has its own watermark

	start, latestSeen, forgotten *mark
	loadedEnd                    event.Time // of the rows so far, during a load

	// These are reused, so that an event allocates nothing.
	operands                            [][]byte
	headBytes, groupBytes, locatorBytes []byte
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	local := ctx.Space.Local()
	plan, err := loadPlan(local)
	if err != nil {
		return nil, err
	}
	in := &instance{
		Step: s,
		ctx:  ctx,
		workspace: workspace{
			space:   ctx.Space,
			cuts:    newCuts(ctx.Store),
			tallies: newTallies(ctx.Store),
			zone:    s.env.Layout.Zones.Of(true),
		},
		// The ttl is kept here, by the timer that each key has anyway.
		clock:      keyclock.NewClock(ctx, s.env, config.Keeping{Watermark: s.settings.Watermark}),
		perKey:     config.PerKey(s.settings.Keeping),
		start:      loadMark(local, startMark, 0),
		latestSeen: loadMark(local, latestMark, 0),
		forgotten:  loadMark(local, forgottenMark, 0),
		operands:   make([][]byte, len(s.set)),
	}
	added := plan.revise(s.settings, func(g groupPlan) bool {
		if s.settings.History != nil {
			return g.History
		}
		return !g.History || loadMark(local, loadedMark, g.Number).isSet()
	})
	plan.save(local)
	series := 0
	for _, p := range plan.Groups {
		g := newGroup(s, p, &in.workspace, series)
		g.loading = loadMark(local, loadingMark, p.Number)
		g.loaded = loadMark(local, loadedMark, p.Number)
		g.missed = loadMark(local, missedMark, p.Number)
		if added && p.Number == plan.Last {
			g.missed.set(in.latestSeen.at)
		}
		in.groups = append(in.groups, g)
		series += 1 + len(g.distincts)
	}
	for i := range s.set {
		for _, g := range in.groups {
			if f, ok := g.feature(&s.set[i]); ok {
				in.features = append(in.features, f)
			}
		}
	}
	in.expiry = newExpiry(in.groups, s.settings.TTL)
	return in, nil
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	in.warm(e)
	n := in.readNote(e)
	visit := in.clock.Enter(n.key, e)
	if visit.Time < visit.Watermark {
		in.late.Add(1)
	}
	// The event's own partition may be ahead of others that this key has events in.
	watermark := in.ctx.Watermark
	if in.perKey {
		watermark = visit.Watermark
	}
	in.loadHeadAt(n.key, n.head)
	if !operator.FarFuture(visit.Time, in.ctx.Now) {
		in.noteStart(visit.Time)
		in.latestSeen.at = max(in.latestSeen.at, visit.Time)
		if in.pastTTL(visit.Time) {
			in.clearKey()
		}
	}
	incomplete, repeat := false, false
	for _, g := range in.groups {
		if g.lastRank == 0 { // for all that is known, the key had state that has expired
			g.events.gone = min(in.forgotten.at, watermark.Add(-g.reach))
		}
		g.prune(watermark)
		p, found := g.find(visit.Time, n.id)
		if !found {
			p = g.add(visit.Time, in.operands, n.resets, nil)
		}
		incomplete = g.look(p, in.unseen(g)) || incomplete
		repeat = repeat || found
	}
	if incomplete {
		in.incomplete.Add(1)
	}
	if repeat {
		in.repeats.Add(1)
	}
	features := e.Arena().Keep(in.appendFeatures(e.Arena().Tail(), incomplete))
	in.touch(visit.Time)
	in.storeHead()
	if err := in.put(e, features); err != nil {
		e.Fail(err)
	}
}

// warm announces the head that an event a little after this one will need.
func (in *instance) warm(e *event.Event) {
	if ahead := e.Ahead(state.WarmAhead); ahead != nil && ahead.Fate == event.Held && ahead.Step == e.Step {
		head, _ := wire.CutField(ahead.Note)
		in.space.Warm(head)
	}
}

// readNote also fills in.operands.
func (in *instance) readNote(e *event.Event) note {
	n := noteOf(e)
	rest := n.operands
	for i := range in.operands {
		in.operands[i], rest = wire.CutField(rest)
	}
	return n
}

// appendFeatures follows a look of every group.
func (in *instance) appendFeatures(dst []byte, incomplete bool) []byte {
	dst = append(dst, '{')
	for i := range in.features {
		f := &in.features[i]
		dst = f.appendResult(event.AppendMember(dst, f.Label, nil))
	}
	if incomplete {
		dst = append(dst, `,"`+config.Incomplete+`":true`...)
	}
	return append(dst, '}')
}

// Flush implements operator.Flusher. These marks only ever make features more
// cautious, so an event that fails may leave its time in them.
func (in *instance) Flush() {
	in.start.save()
	in.latestSeen.save()
	in.forgotten.save()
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
