package call

import (
	"bytes"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

const (
	// roundsPerAsk is how many requests each slot gets, so that the slowest is seldom waited for alone.
	roundsPerAsk  = 8
	maxQueueBytes = 4 << 20
)

// instance is the step in one task.
type instance struct {
	*Step
	ctx      *operator.Context
	queue    *queue
	restorer event.Restorer
	inUnit   bool // an event has been queued since the last Advance

	// answers are those of the entries from answered on. They are not stored, so
	// what is left in the queue at a restart is asked about again.
	answers  []answer
	answered uint64
}

// Open implements operator.Stateful.
func (s *Step) Open(ctx *operator.Context) (operator.Instance, error) {
	q, err := openQueue(ctx.Store, ctx.Space)
	if err != nil {
		return nil, err
	}
	return &instance{Step: s, ctx: ctx, queue: q, answered: q.first}, nil
}

// Process implements operator.Instance.
func (in *instance) Process(e *event.Event) {
	if e.Note == nil && in.queue.len() == 0 {
		return
	}
	in.queue.push(entry{follows: in.inUnit, watermark: in.ctx.Watermark, horizon: in.ctx.Horizon, body: e.Note}, e)
	in.inUnit = true
	e.Fate = event.Dropped
}

// Advance implements operator.Instance. A retraction leaves together with the revision that follows it.
func (in *instance) Advance(out *event.Batch) (worked bool, err error) {
	in.inUnit = false
	if !in.frontIsAnswered() {
		if !in.due() {
			return false, nil
		}
		if err := in.askQueue(); err != nil {
			return false, err
		}
	}
	for {
		e := out.Add()
		if err := in.emit(e); err != nil {
			return false, err
		}
		if e.Change != event.Retraction || !in.frontIsAnswered() || !in.queue.at(in.queue.first).follows {
			return true, nil
		}
	}
}

func (in *instance) frontIsAnswered() bool {
	return in.queue.first-in.answered < uint64(len(in.answers))
}

func (in *instance) due() bool {
	enough := max(in.settings.Batch, 1) * in.settings.Concurrency * roundsPerAsk
	switch {
	case in.queue.len() == 0:
		return false
	case in.ctx.Pausing, in.ctx.Final:
		return true
	}
	return in.queue.len() >= enough || in.queue.bytes >= maxQueueBytes
}

// askQueue gets an answer for each entry. That of one that is skipped has neither a value nor an error.
func (in *instance) askQueue() error {
	var bodies [][]byte
	var places []int
	for place := range in.queue.len() {
		if body := in.queue.at(in.queue.first + uint64(place)).body; len(body) > 0 {
			bodies = append(bodies, bytes.Clone(body))
			places = append(places, place)
		}
	}
	var answers []answer
	err := in.ctx.Store.Lend(func() (err error) {
		answers, err = in.askAll(in.env.Services.Context, bodies)
		return err
	})
	if err != nil {
		return err
	}
	in.answered = in.queue.first
	in.answers = make([]answer, in.queue.len())
	for i, place := range places {
		in.answers[place] = answers[i]
	}
	return nil
}

func (in *instance) emit(e *event.Event) error {
	front := in.queue.at(in.queue.first)
	a := in.answers[in.queue.first-in.answered]
	if err := in.restorer.Restore(e, front.event); err != nil {
		return err
	}
	in.queue.pop()
	if len(front.body) == 0 {
		return nil
	}
	if err := in.place(e, a); err != nil {
		e.Fail(err)
	}
	return nil
}

// Pass implements operator.Sequencer. What has left the chain need not wait.
func (*instance) Pass(*event.Event) {}

// Parked implements operator.Buffer.
func (in *instance) Parked() int64 { return int64(in.queue.len()) }

// Full implements operator.Buffer.
func (*instance) Full() bool { return false }

// Watermark implements operator.Buffer. Later steps find an event no later than if it had not waited.
func (in *instance) Watermark() event.Time { return in.front().watermark }

// Horizon implements operator.HorizonHolder, to the same end.
func (in *instance) Horizon() event.Time { return in.front().horizon }

func (in *instance) front() entry {
	if in.queue.len() == 0 {
		return entry{watermark: event.MaxTime, horizon: event.MaxTime}
	}
	return in.queue.at(in.queue.first)
}
