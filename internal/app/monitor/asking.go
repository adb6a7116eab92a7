package monitor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/run/board"
	"example.com/garnish/internal/run/realtime"
	"example.com/garnish/internal/task"
)

// movePoll is how often a question looks for a task that is on its way.
const movePoll = 20 * time.Millisecond

// ElsewhereError says that another instance has a key.
type ElsewhereError struct {
	Step string
	// Address is the one that it advertises, or "".
	Address string
}

func (e *ElsewhereError) Error() string {
	if e.Address == "" {
		return fmt.Sprintf("another instance has this key of step %s, and gives no address; start every instance with --advertise", e.Step)
	}
	return fmt.Sprintf("the instance at %s has this key of step %s", e.Address, e.Step)
}

// Is makes it an ErrElsewhere.
func (*ElsewhereError) Is(target error) bool { return target == ErrElsewhere }

// Asker asks a running pipeline one question.
type Asker struct {
	*Monitor
	// Redirected says that another instance took the key to be here. It is then sent on
	// only by a fresh look at the group, so two instances never send it back and forth.
	Redirected bool
}

// whileShown keeps the tables open for a question, and ends its context if the run ends.
func (a *Asker) whileShown(ctx context.Context, answer func(context.Context) error) error {
	a.run.open.RLock()
	defer a.run.open.RUnlock()
	if !a.ready() || a.run.awaitsHistory.Load() {
		return ErrLoading
	}
	ctx, release := realtime.Either(ctx, a.run.shown)
	defer release()
	err := answer(ctx)
	if err != nil && a.run.shown.Err() != nil {
		return ErrLeft
	}
	return err
}

// visit calls use on the task that has a key of a link's step. It waits for one that is on its way.
func (a *Asker) visit(ctx context.Context, link int, key []byte, use func(explain.Host) error) error {
	step := a.plan.Chain.Links[link].Name
	for {
		err := a.visitHere(ctx, link, key, use)
		if !errors.Is(err, ErrElsewhere) && !errors.Is(err, ErrLeft) {
			a.Redirected = false
			return err
		}
		directory, shared := a.run.current.Load().runner.(board.Directory)
		if !shared {
			return err
		}
		place, err := directory.Locate(ctx, link, key, a.Redirected)
		if place.Elsewhere {
			return &ElsewhereError{Step: step, Address: place.Address}
		}
		if wait.For(ctx, movePoll) {
			continue
		}
		if err != nil && !errors.Is(err, ctx.Err()) {
			return errorOf(ErrMoving, "this instance lacks the key, and cannot tell which has it: %v", err)
		}
		return errorOf(ErrMoving, "the task that has this key of step %s is moving or being restored; ask again", step)
	}
}

func (a *Asker) visitHere(ctx context.Context, link int, key []byte, use func(explain.Host) error) error {
	handle, err := a.ownerOf(key, func(h *board.Handle) bool { return h.First <= link && link < h.End })
	if err != nil {
		return err
	}
	var failure error
	err = handle.Ask(ctx, func(t *task.Task) {
		failure = use(explain.Host{Task: t, First: handle.First, Shards: handle.Shards})
	})
	if err != nil {
		return err
	}
	return failure
}
