package recall

import "example.com/garnish/internal/task/operator"

// openTrial follows the rules at once, since a trial is never advanced. It leaves filling to the task's
// own instance, which alone knows what went by while the step slept, and can commit on the way.
func (in *instance) openTrial() error {
	if err := in.openState(); err != nil {
		return err
	}
	if !in.ledger.Watching {
		return operator.ErrUnready
	}
	in.follow(in.judge.Demand(in.ctx.Tables))
	if in.filling != nil {
		return operator.ErrUnready
	}
	return nil
}
