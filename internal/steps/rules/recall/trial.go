package recall

import (
	"slices"

	"example.com/garnish/internal/task/operator"
)

// openTrial follows the rules at once, since a trial is never advanced. It leaves filling to the task's
// own instance, which alone knows what went by while the step slept, and can commit on the way.
func (in *instance) openTrial() error {
	if err := in.openState(); err != nil {
		return err
	}
	if in.bystander || slices.ContainsFunc(in.shards, func(s *shard) bool { return !s.ledger.Watching }) {
		return operator.ErrUnready
	}
	in.follow(in.judge.Demand(in.ctx.Tables))
	if slices.ContainsFunc(in.shards, func(s *shard) bool { return s.filling != nil }) {
		return operator.ErrUnready
	}
	return nil
}
