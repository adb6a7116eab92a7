package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/garnish/internal/task/operator"
)

// An operator.Sleeper has no stage until it first needs state. The plan then has the
// stage, so every instance that starts later learns of it, whatever its tables hold.

func (r *Runner) checkSleepers() error {
	for _, id := range r.Sleepers {
		if r.plan.Stages[id] > 0 {
			return &operator.StageError{ID: id}
		}
	}
	return nil
}

// planJoined tells the sleepers that have missed events so. It comes before new stages are planned.
func (r *Runner) planJoined(ctx context.Context) error {
	p := &r.plan
	for _, s := range r.stages[1:] {
		if _, ok := s.Links[0].Step.(operator.Sleeper); !ok {
			continue
		}
		if p.Stages[s.id] == 0 || slices.Contains(r.Orders.Reset, s.id) {
			underway, err := r.hasReadEvents(ctx)
			if err != nil {
				return err
			}
			p.Joined = slices.DeleteFunc(p.Joined, func(id string) bool { return id == s.id })
			if underway {
				p.Joined = append(p.Joined, s.id)
			}
		}
		s.Links[0].Joined = slices.Contains(p.Joined, s.id)
	}
	return nil
}

func (r *Runner) hasReadEvents(ctx context.Context) (has bool, err error) {
	var committed kadm.OffsetResponses
	err = r.ask(ctx, func() (err error) {
		committed, err = r.committedOffsets(ctx)
		return err
	})
	for _, in := range r.firstTopics {
		for _, offset := range committed[in.Source.Topic] {
			has = has || offset.At > 0
		}
	}
	return has, err
}
