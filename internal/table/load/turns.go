package load

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// stallPatience is how long a table keeps its turn while its source sends nothing.
const stallPatience = time.Second

// Turns bounds how many tables are read on all cores at once while they are
// followed, since each of those has batches in flight, and a reload has its rows
// twice. A nil Turns has no bound.
type Turns struct{ free *semaphore.Weighted }

// NewTurns returns so many turns.
func NewTurns(count int) *Turns { return &Turns{free: semaphore.NewWeighted(int64(count))} }

// A turn is the right to read on so many workers.
type turn struct {
	workers int
	end     func() // it may be called more than once
}

// withoutTurn is for a read that takes no turn from the others.
func withoutTurn(workers int) turn { return turn{workers: workers, end: func() {}} }

func (t *Turns) taken(workers int) turn {
	return turn{workers: workers, end: sync.OnceFunc(func() { t.free.Release(1) })}
}

// await waits for a turn.
func (t *Turns) await(ctx context.Context, workers int) (turn, error) {
	if t == nil {
		return withoutTurn(workers), nil
	}
	if err := t.free.Acquire(ctx, 1); err != nil {
		return turn{}, err
	}
	return t.taken(workers), nil
}

// try is for a table that events may be waiting for. If no turn is free, it gets
// one worker, which has one batch.
func (t *Turns) try(workers int) turn {
	switch {
	case t == nil:
		return withoutTurn(workers)
	case t.free.TryAcquire(1):
		return t.taken(workers)
	}
	return withoutTurn(1)
}

// read ends the turn if the source stalls, so that it holds up no other table.
func (t turn) read(fromSource func() error) error {
	stalled := time.AfterFunc(stallPatience, t.end)
	defer stalled.Stop()
	return fromSource()
}
