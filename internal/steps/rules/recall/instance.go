package recall

import (
	"example.com/garnish/internal/data/event"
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

	// These are unset until it first needs state.
	keeper *features.Keeper
	ledger ledger
	logs   [logKinds]*log

	demand     *Demand
	following  bool       // the keeper follows demand
	filling    *filling   // nil unless some group needs it
	latestLack event.Time // see ledger.latestLack
	answers    Answers

	swept int // keys, since the job ended
}

func (in *instance) openState() (err error) {
	in.ledger, err = loadLedger(in.ctx.Space.Local())
	for kind := 0; kind < logKinds && err == nil; kind++ {
		in.logs[kind], err = openLog(kind, in.ctx)
	}
	if err == nil {
		in.keeper, err = in.pool.Open(in.ctx)
	}
	return err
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
	if in.ledger.Lost[eventLog] == unknown {
		missed := event.Time(in.missed.Load())
		if operator.FarFuture(missed, in.ctx.Now) {
			missed = in.ctx.Now
		}
		in.ledger.settleUnknown(max(latest, missed, min(a.At.Add(-1), in.ctx.Now)))
		in.latestLack = in.ledger.latestLack()
	}
	return a
}

func (in *instance) warm(note []byte) {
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
	in.keep(e, in.answers.arrival.At)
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

// keep spares a finite run that leaves no state, since no rule can come later.
func (in *instance) keep(e *event.Event, at event.Time) {
	switch {
	case e.Change == event.Provisional:
	case in.settings.Keep > 0 && (in.env.Finite == nil || in.ctx.Store.Durable()):
		in.logs[eventLog].add(e, at)
	case !operator.FarFuture(at, in.ctx.Now):
		in.ledger.Lost[eventLog] = max(in.ledger.Lost[eventLog], at)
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
	if in.ctx.Bystander {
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
	case in.filling != nil:
		return true, in.fill()
	}
	return in.logs[eventLog].settle(), nil
}

func (in *instance) follow(demand *Demand) {
	watching := !in.Asleep(demand)
	hasMissed := in.ctx.Resumed || event.Time(in.missed.Load()) != event.NoTime || in.keeper.Latest() != event.NoTime
	if watching && !in.ledger.Watching && hasMissed {
		in.ledger.Lost[eventLog] = unknown
	}
	in.ledger.Watching = watching
	in.ledger.follow(in.keeper.Follow(demand.queries()))
	in.demand = demand
	in.following = true
	in.beginFill()
}

// tidy lets go of one page that is no longer to be kept, or of a little state of rules that are gone.
func (in *instance) tidy() (worked bool) {
	if in.ctx.Horizon == event.MaxTime { // no run will open this state again
		return false
	}
	if in.trim(rowLog) || in.trim(eventLog) {
		return true
	}
	if in.ctx.Pausing && (in.swept < sweepsPerJob || in.ctx.Final) && in.keeper.Sweep() {
		in.swept++
		return true
	}
	in.swept = 0
	return false
}

// trim keeps what the window of an event that is on time may need. Silence lets nothing go.
func (in *instance) trim(kind int) (worked bool) {
	cut := event.MaxTime
	if in.settings.Keep > 0 {
		reached := min(in.keeper.Latest().Add(-in.lateness), in.ctx.Watermark)
		cut = max(in.ledger.Cut[kind], reached.Add(-in.settings.Keep))
		in.ledger.Cut[kind] = cut
	}
	latest, trimmed := in.logs[kind].trim(cut)
	in.ledger.Lost[kind] = max(in.ledger.Lost[kind], latest)
	return trimmed
}

// Flush implements operator.Flusher. An event that fails may leave its trace in
// the ledger, which at worst marks a rule as incomplete.
func (in *instance) Flush() {
	if in.keeper == nil {
		return
	}
	in.keeper.Flush()
	in.ledger.save(in.ctx.Space.Local())
	for _, l := range in.logs {
		l.flush()
	}
}
