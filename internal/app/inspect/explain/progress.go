package explain

import (
	"context"
	"errors"

	"example.com/garnish/internal/data/event"
)

const progressVersion = 1

// ErrElsewhere is wrapped by the error of a visit to a task that another instance has.
var ErrElsewhere = errors.New("another instance has the answer")

// Progress is how far an event has come. Its JSON form goes from one instance to another.
type Progress struct {
	Version int       `json:"version"`
	Link    int       `json:"link"`
	Step    string    `json:"step"` // the name of that link
	Events  []Pending `json:"events"`
	Results []Result  `json:"results"`
}

// Pending is an event that has not come to an end.
type Pending struct {
	Stored []byte `json:"stored"`
	Passed bool   `json:"passed"` // it is through the link
}

// UnfinishedError is the error of a walk that another instance must go on with.
type UnfinishedError struct {
	Cause    error
	Progress Progress
	// Visited says that the walk has been to a task of this instance.
	Visited bool
}

func (u *UnfinishedError) Error() string { return u.Cause.Error() }
func (u *UnfinishedError) Unwrap() error { return u.Cause }

// Resume goes on where another instance has stopped.
func (r Enricher) Resume(ctx context.Context, from Progress) ([]Result, error) {
	links := r.Twin.Chain.Links
	if from.Version > progressVersion || from.Link < 0 || from.Link >= len(links) || links[from.Link].Name != from.Step {
		return nil, &QuestionError{errors.New("the instance that sent this here runs other steps; ask again once all run the same")}
	}
	w := r.newWalk()
	w.results = from.Results
	var restorer event.Restorer
	for _, pending := range from.Events {
		e := w.batch.Add()
		if err := restorer.Restore(e, pending.Stored); err != nil {
			return nil, &QuestionError{err}
		}
		w.events = append(w.events, &traveller{event: e, passed: pending.Passed})
	}
	return w.goOn(ctx, from.Link)
}

func (w *walk) progress(link int) Progress {
	p := Progress{Version: progressVersion, Link: link, Step: w.chain.Links[link].Name, Results: w.results}
	for _, t := range w.events {
		p.Events = append(p.Events, Pending{Stored: t.event.AppendStored(nil), Passed: t.passed})
	}
	return p
}
