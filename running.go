package garnish

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/base/wait"
)

// readyPoll is how often a question looks whether the run has begun.
const readyPoll = 5 * time.Millisecond

// ErrEnded is the error of a question to a run that is over.
var ErrEnded = errors.New("garnish: the run has ended")

// Running is a pipeline that has been started. Its methods are safe for concurrent use.
// Questions change nothing. They wait while tables and histories load, until their context ends.
type Running struct {
	monitor *monitor.Monitor
	done    chan struct{}
	summary *Summary
	err     error
}

// Start is [Pipeline.Run] on another goroutine, so that the pipeline can be asked questions.
// Call [Running.Wait] to learn how it ended.
func (p *Pipeline) Start(ctx context.Context, options Options) (*Running, error) {
	job, closeServer, err := p.newJob(options)
	if err != nil {
		return nil, err
	}
	r := &Running{monitor: job.Monitor(), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		defer closeServer()
		r.summary, r.err = job.Run(ctx)
	}()
	return r, nil
}

// Wait returns what [Pipeline.Run] does, once the run has ended.
func (r *Running) Wait() (*Summary, error) {
	<-r.done
	return r.summary, r.err
}

// ElsewhereError says that another instance of a pipeline on Kafka has a key that a question needs.
type ElsewhereError struct {
	Step string
	// Address is the URL of that instance, from its Options.Advertise, or "".
	Address string
}

func (e *ElsewhereError) Error() string { return (*monitor.ElsewhereError)(e).Error() }

// Features returns a key's features in the named step as a JSON object, as of a time or, if
// that is zero, as of now. The key has the text of each of the step's key fields, in their order.
func (r *Running) Features(ctx context.Context, step string, at time.Time, key ...string) (json.RawMessage, error) {
	var features monitor.Features
	err := r.ask(ctx, func(a *monitor.Asker) (err error) {
		features, err = a.Features(ctx, step, key, at)
		return err
	})
	return features.Features, err
}

// Event is one that a running pipeline is asked about.
type Event struct {
	// JSON is an object.
	JSON []byte
	// Input is the one that it would come from. It may be "" if there is only one.
	Input string
	// Key is its message key, if that input is a topic.
	Key string
}

// Outcome is where an event would end.
type Outcome struct {
	// Fate is "output", "dropped", "failed", or "kept" by a step that emits later.
	Fate string
	// Step is where that would happen. It may be "" at the end of the chain.
	Step string
	// Output and Event are set if the fate is "output". A failure has the on_error output, if there is one.
	Output string
	Event  json.RawMessage
	// Error says why it would fail.
	Error string
}

// Enrich returns what would come of an event, with the present tables and state. Steps that call a service do call it.
func (r *Running) Enrich(ctx context.Context, e Event) (outcomes []Outcome, err error) {
	var results []monitor.Result
	err = r.ask(ctx, func(a *monitor.Asker) (err error) {
		results, err = a.Enrich(ctx, monitor.Question{Input: e.Input, Key: e.Key, Event: e.JSON})
		return err
	})
	for _, result := range results {
		outcomes = append(outcomes, Outcome{Fate: result.Fate, Step: result.Step, Output: result.Output, Event: result.Event, Error: r.monitor.Redact(result.Error)})
	}
	return outcomes, err
}

func (r *Running) ask(ctx context.Context, question func(*monitor.Asker) error) error {
	for {
		err := question(&monitor.Asker{Monitor: r.monitor})
		if elsewhere, ok := errors.AsType[*monitor.ElsewhereError](err); ok {
			return (*ElsewhereError)(elsewhere)
		}
		mayPass := errors.Is(err, monitor.ErrLoading) || errors.Is(err, monitor.ErrLeft) || errors.Is(err, monitor.ErrMoving)
		if !mayPass {
			return r.monitor.RedactError(err)
		}
		if !wait.OrWake(ctx, readyPoll, r.done) {
			return errors.Join(ctx.Err(), r.monitor.RedactError(err))
		}
		select {
		case <-r.done:
			return ErrEnded
		default:
		}
	}
}
