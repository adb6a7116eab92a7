package recall

import (
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// sweepsPerJob bounds the keys that are looked at between two jobs, for the state of rules that are gone.
const sweepsPerJob = 4096

// instance is the step within one task. Advance has it follow the rules of each job, and
// finishes all filling, before the task brings it an event of that job.
type instance struct {
	*Step
	ctx   *operator.Context
	judge Judge

	keyGroups state.GroupRange // that its events can have
	bystander bool             // there are none

	// These are unset until it first needs state.
	keeper *features.Keeper
	shards []*shard // as the keeper has them

	demand    *Demand
	following bool // the keeper follows demand
	answers   Answers

	swept      int        // keys, since the job ended
	historyEnd event.Time // of the load that is under way
}

func (in *instance) openState() error {
	ranges, err := cover(in.keyGroups, storedShards(in.ctx.Space.Local()))
	if err != nil {
		return err
	}
	in.keeper, err = in.pool.Open(in.ctx)
	if err != nil {
		return err
	}
	for _, keyGroups := range ranges {
		s, err := openShard(in, keyGroups)
		if err != nil {
			return err
		}
		in.shards = append(in.shards, s)
	}
	return nil
}

// shardOf takes an event that has been held.
func (in *instance) shardOf(e *event.Event) *shard {
	keyGroup, _ := cutKeyGroup(e.Note)
	return in.shards[in.keeper.Place(keyGroup)]
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	in.count(e, in.arrive(e))
	in.answer(e)
}

func (in *instance) arrive(e *event.Event) features.Arrival {
	if ahead := keyclock.HeldAhead(e); ahead != nil {
		in.warm(ahead.Note)
	}
	latest := in.keeper.Latest()
	a := in.keeper.Arrive(e)
	if s := in.shardOf(e); s.ledger.Lost[eventLog] == unknown {
		missed := event.Time(in.missed.Load())
		if operator.FarFuture(missed, in.ctx.Now) {
			missed = in.ctx.Now
		}
		s.ledger.settleUnknown(max(latest, missed, min(a.At.Add(-1), in.ctx.Now)))
		s.latestLack = s.ledger.latestLack()
	}
	return a
}

func (in *instance) warm(note []byte) {
	_, note = cutKeyGroup(note)
	for range in.demand.queries() {
		var reading []byte
		reading, _, note = cutReading(note)
		if reading != nil {
			in.keeper.Warm(reading)
		}
	}
}

// count leaves the event's keys loaded.
func (in *instance) count(e *event.Event, a features.Arrival) {
	in.answers.take(e, a)
	for t, reading := range in.answers.keyed {
		t.Count(e, reading, a)
	}
}

// answer is for an event whose keys are loaded. It keeps the event as it came.
func (in *instance) answer(e *event.Event) {
	if in.answers.keyGroup != noKeyGroup {
		in.answers.shard.keep(e, in.answers.arrival.At)
	}
	for t := range in.answers.keyed {
		t.Settle(e)
	}
	in.judge.Judge(e, &in.answers)
	in.store()
}

func (in *instance) store() {
	for t := range in.answers.keyed {
		t.Store()
	}
}

// Advance implements operator.Instance.
func (in *instance) Advance(*event.Batch) (worked bool, err error) {
	worked, err = in.prepare()
	if worked || in.keeper == nil {
		return worked, err
	}
	return in.keeper.Expire() || in.tidy(), nil
}

// prepare does one piece of what must come before the next event.
func (in *instance) prepare() (worked bool, err error) {
	if in.bystander {
		return false, nil
	}
	demand := in.judge.Demand(in.ctx.Tables)
	switch {
	case in.keeper == nil && in.Asleep(demand):
		return false, nil
	case in.keeper == nil:
		return true, in.openState()
	case !in.following || demand != in.demand:
		in.follow(demand)
		return true, nil
	}
	for _, s := range in.shards {
		if worked, err := s.prepare(); worked {
			return true, err
		}
	}
	return false, nil
}

func (in *instance) follow(demand *Demand) {
	watching := !in.Asleep(demand)
	hasMissed := in.ctx.Resumed || event.Time(in.missed.Load()) != event.NoTime || in.keeper.Latest() != event.NoTime
	in.keeper.Follow(demand.queries())
	for _, s := range in.shards {
		s.follow(watching, hasMissed)
	}
	in.demand = demand
	in.following = true
}

// tidy lets go of one page that is no longer to be kept, or of a little state of rules that are gone.
func (in *instance) tidy() (worked bool) {
	if in.ctx.Horizon == event.MaxTime { // no run will open this state again
		return false
	}
	if slices.ContainsFunc(in.shards, (*shard).tidy) {
		return true
	}
	if in.ctx.Pausing && (in.swept < sweepsPerJob || in.ctx.Final) && in.keeper.Sweep() {
		in.swept++
		return true
	}
	in.swept = 0
	return false
}

// Flush implements operator.Flusher. An event that fails may leave its trace in
// the ledger, which at worst marks a rule as incomplete.
func (in *instance) Flush() {
	if in.keeper == nil {
		return
	}
	in.keeper.Flush()
	for _, s := range in.shards {
		s.flush()
	}
}
